// Which error handler hears of an error, and what the handlers do.
//
// An entry point catches what its implementation throws, and gives it to the handler of the call's
// communicator, session, window or file. A call with none uses MPI_COMM_SELF's, or else the initial
// handler.
#pragma once

#include <string>
#include <string_view>

#include "comm/comm_owner.hpp"
#include "comm/error_handler.hpp"
#include "comm/session.hpp"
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
ErrorTarget error_target(Session& session);
ErrorTarget error_target(CommOwner& owner);

// Throws an error that goes to that communicator's handler, whatever the call's arguments are.
// `code` is a class or a recorded code, whose own message serves if none is given.
[[noreturn, gnu::cold, gnu::noinline]] void fail_on(Comm* comm, int code, std::string message = {});

// Says that the program has set MPI_COMM_SELF's handler, so MPI_COMM_WORLD's no longer stands in.
void note_self_handler() noexcept;

// Runs the handler. A fatal one ends the job, and gives `reason` as the cause. Returns the code,
// which a user's handler may have changed.
int invoke(const ErrorTarget& target, int code, std::string_view reason);

// For a blocking send that has failed after its call. Only a fatal handler can still be run.
void report_lost_send(const ch3::Context& context, int code) noexcept;

// For a catch block: reports what `call` threw, and gives the code that it must return.
int report_error(std::string_view call, const std::exception& error, const ErrorTarget& target);

}  // namespace tern::mpi
