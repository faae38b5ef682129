// Making, attaching and calling error handlers.
#include "api/errors.hpp"
#include "mpi/errors/codes.hpp"
#include "mpi/errors/raise.hpp"

namespace tern::mpi {
namespace {

using Subject = ErrorHandler::Subject;

Ref<ErrorHandler> or_initial(const Ref<ErrorHandler>& handler) {
  return handler ? handler : &ErrorHandler::initial();
}

void call(const ErrorTarget& target, int code, std::string_view caller) {
  const std::string message = fmt::format("{}: {}", caller, describe_error(code));
  invoke(target, code, code > MPI_ERR_LASTCODE ? with_class_name(message, code) : message);
}

}  // namespace

void comm_create_errhandler(MPI_Comm_errhandler_function* function, Ref<ErrorHandler>& errhandler) {
  errhandler = make_ref<ErrorHandler>(Subject::communicator, function);
}

void comm_set_errhandler(Comm& comm, ErrorHandler& errhandler) {
  errhandler.require_subject(Subject::communicator);
  comm.error_handler = &errhandler;
  if (comm.handle() == MPI_COMM_SELF) note_self_handler();
}

void comm_get_errhandler(Comm& comm, Ref<ErrorHandler>& errhandler) {
  errhandler = or_initial(comm.error_handler);
}

void comm_call_errhandler(Comm& comm, int errorcode) {
  call(error_target(&comm), errorcode, "MPI_Comm_call_errhandler");
}

void session_create_errhandler(MPI_Session_errhandler_function* function,
                               Ref<ErrorHandler>& errhandler) {
  errhandler = make_ref<ErrorHandler>(Subject::session, function);
}

void session_set_errhandler(Session& session, ErrorHandler& errhandler) {
  errhandler.require_subject(Subject::session);
  session.error_handler = &errhandler;
}

void session_get_errhandler(Session& session, Ref<ErrorHandler>& errhandler) {
  errhandler = or_initial(session.error_handler);
}

void session_call_errhandler(Session& session, int errorcode) {
  call(error_target(session), errorcode, "MPI_Session_call_errhandler");
}

// Dropping the user's reference, which the entry point does, is all there is to it.
void errhandler_free(ErrorHandler& /*errhandler*/) {}

}  // namespace tern::mpi
