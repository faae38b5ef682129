// Making, attaching and calling error handlers.
#include "mpi/errors/handlers.hpp"

#include "api/errors.hpp"
#include "mpi/errors/codes.hpp"

namespace tern::mpi {

using Subject = ErrorHandler::Subject;

Ref<ErrorHandler> or_initial(const Ref<ErrorHandler>& handler) {
  return handler ? handler : &ErrorHandler::initial();
}

void call_handler(const ErrorTarget& target, int code, std::string_view caller) {
  // Only a handler that ends the job prints the reason.
  if (target.handler && target.handler->callback()) {
    invoke(target, code, {});
    return;
  }
  const std::string message = fmt::format("{}: {}", caller, describe_error(code));
  invoke(target, code, code > MPI_ERR_LASTCODE ? with_class_name(message, code) : message);
}

void set_handler(Ref<ErrorHandler>& slot, ErrorHandler& handler, Subject subject) {
  handler.require_subject(subject);
  slot = &handler;
}

void comm_create_errhandler(MPI_Comm_errhandler_function* function, Ref<ErrorHandler>& errhandler) {
  errhandler = make_ref<ErrorHandler>(Subject::communicator, function);
}

void comm_set_errhandler(Comm& comm, ErrorHandler& errhandler) {
  set_handler(comm.error_handler, errhandler, Subject::communicator);
  if (comm.handle() == MPI_COMM_SELF) note_self_handler();
}

void comm_get_errhandler(Comm& comm, Ref<ErrorHandler>& errhandler) {
  errhandler = or_initial(comm.error_handler);
}

void comm_call_errhandler(Comm& comm, int errorcode) {
  call_handler(error_target(&comm), errorcode, "MPI_Comm_call_errhandler");
}

void session_create_errhandler(MPI_Session_errhandler_function* function,
                               Ref<ErrorHandler>& errhandler) {
  errhandler = make_ref<ErrorHandler>(Subject::session, function);
}

void session_set_errhandler(Session& session, ErrorHandler& errhandler) {
  set_handler(session.error_handler, errhandler, Subject::session);
}

void session_get_errhandler(Session& session, Ref<ErrorHandler>& errhandler) {
  errhandler = or_initial(session.error_handler);
}

void session_call_errhandler(Session& session, int errorcode) {
  call_handler(error_target(session), errorcode, "MPI_Session_call_errhandler");
}

// Dropping the user's reference, which the entry point does, is all there is to it.
void errhandler_free(ErrorHandler& /*errhandler*/) {}

}  // namespace tern::mpi
