// Which error handler hears of an error, and what the handlers do.
//
// An entry point catches what its implementation throws, and gives it to the handler of the call's
// communicator or session. A call with neither uses MPI_COMM_SELF's, or else the initial handler.
#pragma once

#include <string>
#include <string_view>

#include "comm/comm.hpp"
#include "comm/error_handler.hpp"
#include "util/error.hpp"

namespace tern::mpi {

// A handler, and the handle that its callback is given.
struct ErrorTarget {
  Ref<ErrorHandler> handler;
  int handle = MPI_COMM_NULL;
  Ref<Counted> object;  // keeps the handle valid
};

// For null, the target of errors that belong to no object.
ErrorTarget error_target(Comm* comm);

// Throws an error that goes to that communicator's handler, whatever the call's arguments are.
// `code` is a class or a recorded code, whose own message serves if none is given.
[[noreturn, gnu::cold]] void fail_on(Comm* comm, int code, std::string message = {});

// Runs the handler. Returns only if it is not fatal.
void invoke(const ErrorTarget& target, int code);

// Reports the exception being handled as an error of `call`, and gives the code to return.
[[gnu::cold]] int report_exception(std::string_view call, const ErrorTarget& target) noexcept;

}  // namespace tern::mpi
