// The epochs that this process has open on a window. It keeps nothing for a rank outside them.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "mpi/rma/control.hpp"

namespace tern::rma {

// The other side of a post or start; active.cpp defines it.
struct Partners;

// In place of a target's rank.
constexpr int kEveryone = -1;

enum class Completion : std::uint8_t {
  local,   // the user's buffers are free
  sent,    // and the target needs nothing more from this process
  remote,  // it is done at the target
};

struct Epochs {
  enum class Access : std::uint8_t {
    none,
    after_fence,  // an operation would make this a fence epoch
    fence,
    start,
    lock,
    lock_all,
  };
  struct Lock {
    int rank;
    LockType type;   // none under MPI_MODE_NOCHECK
    bool requested;  // of a rank on another node, which the first batch does
  };

  [[nodiscard]] bool passive() const noexcept { return access >= Access::lock; }

  // Where that rank's lock is or would go.
  std::vector<Lock>::iterator place_of(int rank) noexcept {
    return std::partition_point(locks.begin(), locks.end(),
                                [&](const Lock& lock) { return lock.rank < rank; });
  }
  Lock* find(int rank) noexcept {
    const auto place = place_of(rank);
    return place != locks.end() && place->rank == rank ? &*place : nullptr;
  }

  // Throws MPI_ERR_RMA_SYNC if an access epoch is open.
  void check_no_access() const;
  // Likewise for an epoch of either kind.
  void check_closed() const;
  // The lock of MPI_Win_lock on that rank. Throws MPI_ERR_RMA_SYNC if there is none.
  const Lock& checked_lock(int rank);

  Access access = Access::none;
  LockType lock_all_type = LockType::none;
  std::vector<Lock> locks;  // by rank; under lock_all, only those requested
  // Shared, so that they outlast a wait.
  std::shared_ptr<Partners> targets;
  std::shared_ptr<Partners> origins;
  // Those of the last epochs, whose memory the next can use.
  std::shared_ptr<Partners> spare_targets;
  std::shared_ptr<Partners> spare_origins;
};

// Throws MPI_ERR_ASSERT for a mode that is not among `allowed`.
void check_assertions(int assertions, int allowed);

}  // namespace tern::rma
