// What the error handler calls of every kind of object share.
#pragma once

#include "mpi/errors/raise.hpp"

namespace tern::mpi {

// Throws if the handler was made for another kind of object.
void set_handler(Ref<ErrorHandler>& slot, ErrorHandler& handler, ErrorHandler::Subject subject);
Ref<ErrorHandler> or_initial(const Ref<ErrorHandler>& handler);
// What MPI_Comm_call_errhandler and its like do. `caller` is the name of the call.
void call_handler(const ErrorTarget& target, int code, std::string_view caller);

}  // namespace tern::mpi
