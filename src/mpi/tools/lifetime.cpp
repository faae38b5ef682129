// The start and end of MPI_T, which are independent of MPI's own.

#include "api/tools.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/support.hpp"
#include "mpid/ch3/device.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::mpi {
namespace {

int initialisations = 0;

}  // namespace

void check_tools_ready() {
  if (initialisations == 0) tools::refuse(MPI_T_ERR_NOT_INITIALIZED);
}

int tool_error(const std::exception& error) noexcept {
  const auto* const ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr || ours->code() == MPI_ERR_NO_MEM) return MPI_T_ERR_MEMORY;
  const bool of_tools = ours->code() >= MPI_T_ERR_MEMORY && ours->code() <= MPI_T_ERR_INVALID;
  return of_tools ? ours->code() : MPI_T_ERR_INVALID;
}

void t_init_thread(int required, int* provided) {
  if (required < MPI_THREAD_SINGLE || required > MPI_THREAD_MULTIPLE) {
    tools::refuse(MPI_T_ERR_INVALID);
  }
  // A tool's thread cannot know when the program's is inside MPI, whatever level that asked for.
  if (required > MPI_THREAD_FUNNELED) ch3::stay_threaded();
  const ch3::Locked locked;
  try {
    setting_value(0);
  } catch (const Error& error) {
    warn("{}", error.what());
    tools::refuse(MPI_T_ERR_CANNOT_INIT);
  }
  ++initialisations;
  *provided = required;
}

void t_finalize() {
  if (--initialisations != 0) return;
  tools::free_control_handles();
  tools::free_performance_sessions();
  tools::free_event_registrations();
}

}  // namespace tern::mpi
