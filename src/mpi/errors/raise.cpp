#include "mpi/errors/raise.hpp"

#include <atomic>
#include <new>
#include <stdexcept>

#include "mpi/errors/abort.hpp"
#include "mpi/errors/codes.hpp"
#include "mpi/state.hpp"
#include "mpid/ch3/lock.hpp"
#include "util/memory_reserve.hpp"

namespace tern::mpi {
namespace {

class CommError : public Error {
 public:
  CommError(Comm* comm, int code, std::string message)
      : Error(code, std::move(message)), comm_(comm) {}
  // It may outlast its call's lock.
  ~CommError() override {
    const ch3::Locked locked;
    comm_ = nullptr;
  }
  [[nodiscard]] Comm* comm() const noexcept { return comm_.get(); }

 private:
  Ref<Comm> comm_;
};

constexpr std::string_view kNoMemoryForReason =
    "an MPI call failed, out of memory (MPI_ERR_NO_MEM)";

bool self_has_own_handler = false;
// A C++ program's handler may throw. That is for the program to catch, and is no new error.
thread_local std::exception_ptr thrown_by_handler;
// A thread's first use of that takes memory, and the C library aborts if there is none.
std::atomic<bool> any_handler_threw;

int code_of(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) return own->code();
  const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                         dynamic_cast<const std::length_error*>(&error) != nullptr;
  return no_memory ? MPI_ERR_NO_MEM : MPI_ERR_OTHER;
}

std::string cause_of(const std::exception& error, int code) {
  if (dynamic_cast<const Error*>(&error) == nullptr && code == MPI_ERR_NO_MEM)
    return "out of memory";
  if (*error.what() != '\0') return error.what();
  const std::string recorded = recorded_message(code);
  return recorded.empty() ? describe_error(code) : recorded;
}

// An exit status has eight bits, and 0 would claim success.
int exit_status(int code) {
  const int error_class = class_of(code).value_or(MPI_ERR_UNKNOWN);
  return error_class > MPI_SUCCESS && error_class <= MPI_ERR_LASTCODE ? error_class : 1;
}

bool is_fatal(const Ref<ErrorHandler>& handler) noexcept {
  return !handler || handler->handle() == MPI_ERRORS_ARE_FATAL ||
         handler->handle() == MPI_ERRORS_ABORT;
}

}  // namespace

void note_self_handler() noexcept { self_has_own_handler = true; }

ErrorTarget error_target(Comm* comm) {
  if (comm == nullptr && library_ready) {
    comm = Comm::find(self_has_own_handler ? MPI_COMM_SELF : MPI_COMM_WORLD);
  }
  if (comm == nullptr) return {};
  if (Comm* const whole = comm->whole) {
    // With no reference left, it only awaits its destruction.
    if (whole->references() == 0) return {whole->error_handler, comm->handle(), comm};
    comm = whole;
  }
  if (comm->owner != nullptr) return error_target(*comm->owner);
  return {comm->error_handler, comm->handle(), comm};
}

ErrorTarget error_target(Session& session) {
  return {session.error_handler, session.handle(), &session};
}

ErrorTarget error_target(CommOwner& owner) {
  return {owner.error_handler, owner.owner_handle(), &owner};
}

void fail_on(Comm* comm, int code, std::string message) {
  throw CommError(comm, code, std::move(message));
}

int invoke(const ErrorTarget& target, int code, std::string_view reason) {
  const ErrorHandler& handler = target.handler ? *target.handler : ErrorHandler::initial();
  if (const ErrorHandler::Callback callback = handler.callback()) {
    const ch3::Unlocked unlocked;
    try {
      callback(target.handle, code);
    } catch (const std::exception&) {
      any_handler_threw = true;
      thrown_by_handler = std::current_exception();
      throw;
    }
  } else if (is_fatal(target.handler)) {
    abort_job(exit_status(code), reason);
  }
  return code;
}

void report_lost_send(const ch3::Context& context, int code) noexcept try {
  const auto& comm = static_cast<const Comm&>(context);
  const std::string reason = with_class_name(
      "MPI_Send has returned, but its message cannot be delivered: " + recorded_message(code),
      recorded_class(code));
  if (!is_fatal((comm.whole != nullptr ? *comm.whole : comm).error_handler))
    return warn("{}", reason);
  const ch3::Locked locked;
  abort_job(exit_status(code), reason);
} catch (const std::bad_alloc&) {
  abort_job(exit_status(code), kNoMemoryForReason);
}

int report_error(std::string_view call, const std::exception& error, const ErrorTarget& target) {
  if (any_handler_threw && std::current_exception() == thrown_by_handler) throw;
  int code = code_of(error);
  std::string reason;
  try {
    const std::string message = fmt::format("{}: {}", call, cause_of(error, code));
    const int error_class = recorded_message(code).empty() ? code : recorded_class(code);
    // A user's code goes back as it came, and programs compare with MPI_ERR_IN_STATUS directly.
    if (is_standard_class(error_class)) {
      code = error_class == MPI_ERR_IN_STATUS ? error_class : record_error(error_class, message);
    }
    reason = with_class_name(message, error_class);
  } catch (const std::bad_alloc&) {
    reason.clear();
  }
  restore_reserve();
  const auto* directed = dynamic_cast<const CommError*>(&error);
  return invoke(directed != nullptr ? error_target(directed->comm()) : target, code,
                reason.empty() ? kNoMemoryForReason : reason);
}

}  // namespace tern::mpi
