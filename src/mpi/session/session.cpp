// The start and end of a session.
#include "comm/session.hpp"

#include "api/session.hpp"
#include "mpi/arguments/environment_info.hpp"
#include "mpi/environment/lifetime.hpp"
#include "mpi/memory/kinds.hpp"
#include "mpi/pt2pt/buffered.hpp"
#include "util/parse.hpp"

namespace tern::mpi {

namespace {

int requested_thread_level(const Info* info) {
  const std::optional<std::string_view> request = hint(info, kThreadLevelKey);
  // A library that opens a session cannot know what the program's other threads do.
  if (!request) return MPI_THREAD_MULTIPLE;
  for (int level = MPI_THREAD_SINGLE; level <= MPI_THREAD_MULTIPLE; ++level) {
    if (upper_case(trimmed(*request)) == kThreadLevels[level]) return level;
  }
  fail(MPI_ERR_INFO_VALUE, "thread_level is \"{}\"; it must be {}, {}, {} or {}", *request,
       kThreadLevels[0], kThreadLevels[1], kThreadLevels[2], kThreadLevels[3]);
}

}  // namespace

void session_init(const Info* info, ErrorHandler* errhandler, Ref<Session>& session) {
  if (errhandler != nullptr) errhandler->require_subject(ErrorHandler::Subject::session);
  session = make_ref<Session>();
  session->error_handler = errhandler;
  session->thread_level = requested_thread_level(info);
  if (session->thread_level == MPI_THREAD_MULTIPLE) ch3::use_channels();
  session->memory_kinds = granted_memory_kinds(info);
  take_asserted_memory_kinds(info, session->asserted_memory_kinds);
  begin_instance();
}

void session_finalize(Session& session) {
  if (session.send_buffer) detach_send_buffer(session.send_buffer);
  end_instance();
}

void session_get_info(Session& session, Ref<Info>& info_used) {
  info_used = make_ref<Info>();
  info_used->set(kThreadLevelKey, kThreadLevels[session.thread_level]);
  report_memory_kinds(*info_used, &session, "");
}

}  // namespace tern::mpi
