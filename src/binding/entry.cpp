#include "binding/entry.hpp"

#include "mpi/errors/raise.hpp"
#include "mpi/io/file.hpp"
#include "mpi/rma/window.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern::binding {
namespace {

mpi::ErrorTarget target_of(Via via, int handle) {
  using mpi::detail::held;
  if (via == Via::comm) return mpi::error_target(held<Comm>(handle));
  if (via == Via::file) return mpi::file_error_target(handle);
  if (via == Via::session) {
    if (auto* session = held<Session>(handle)) return mpi::error_target(*session);
  } else if (via == Via::win) {
    if (auto* window = held<Window>(handle)) return mpi::error_target(*window);
  } else {
    define_error_handlers();
    // The object that the handler was meant for has not been made.
    if (auto* handler = held<ErrorHandler>(handle)) return {handler, handler->null_subject(), {}};
  }
  return mpi::error_target(nullptr);
}

}  // namespace

void not_ready() {
  fail(
      MPI_ERR_OTHER,
      "MPI is not running; make this call after MPI_Init and before MPI_Finalize, or in a session");
}

int int_or_fail(Count value, const char* argument) {
  if (value > INT_MAX) {
    fail(MPI_ERR_VALUE_TOO_LARGE, "{} would be {}, which is too large for an int; use the _c call",
         argument, value);
  }
  return static_cast<int>(value);
}

int report(const char* call, const std::exception& error, Via via, int handle) {
  const ch3::Locked locked;
  ch3::let_launcher_speak_first();
  return mpi::report_error(call, error, target_of(via, handle));
}

}  // namespace tern::binding
