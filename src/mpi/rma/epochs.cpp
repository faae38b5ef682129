#include "mpi/rma/epochs.hpp"

#include "util/error.hpp"

namespace tern::rma {

void Epochs::check_no_access() const {
  const auto refuse = [](const char* opener, const char* closer) {
    fail(MPI_ERR_RMA_SYNC, "the epoch of {} is still open; end it with {} first", opener, closer);
  };
  if (access == Access::fence) refuse("MPI_Win_fence", "another MPI_Win_fence");
  if (access == Access::start) refuse("MPI_Win_start", "MPI_Win_complete");
  if (access == Access::lock) refuse("MPI_Win_lock", "MPI_Win_unlock");
  if (access == Access::lock_all) refuse("MPI_Win_lock_all", "MPI_Win_unlock_all");
}

void Epochs::check_closed() const {
  check_no_access();
  if (origins) {
    fail(MPI_ERR_RMA_SYNC,
         "the epoch of MPI_Win_post is still open; end it with MPI_Win_wait first");
  }
}

const Epochs::Lock& Epochs::checked_lock(int rank) {
  const Lock* const lock = access == Access::lock ? find(rank) : nullptr;
  if (lock == nullptr) {
    fail(MPI_ERR_RMA_SYNC, "rank {} is not locked; call MPI_Win_lock for it first", rank);
  }
  return *lock;
}

void check_assertions(int assertions, int allowed) {
  if ((assertions & ~allowed) == 0) return;
  fail(MPI_ERR_ASSERT,
       "assert is {:#x}; it must be 0 or a sum of the MPI_MODE_ values for this call",
       static_cast<unsigned>(assertions));
}

}  // namespace tern::rma
