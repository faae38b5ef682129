// What a rank shares with its node for each window: where its memory is, and its two locks. Zeros
// are the initial state.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "comm/comm_owner.hpp"
#include "datatype/layout.hpp"
#include "gpu/ipc.hpp"
#include "mpi/memory/slab.hpp"
#include "util/clock.hpp"

namespace tern::rma {

// A lock in shared memory whose holder waits for nothing else.
class SpinLock {
 public:
  // Give the window if another job may hold the lock: then a long wait throws if one has died.
  [[nodiscard]] std::lock_guard<SpinLock> hold(const CommOwner* window = nullptr) {
    // Pairs with the release in unlock. It is also the full fence that `unfenced` counts on.
    if (held_.exchange(true, std::memory_order_seq_cst)) [[unlikely]] {
      contend(window);
    }
    return {*this, std::adopt_lock};
  }
  // The load is only a hint; the exchange pairs with the release in unlock.
  [[nodiscard]] bool try_lock() noexcept {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_seq_cst);
  }
  // Pairs with the exchanges in hold and try_lock.
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void contend(const CommOwner* window);

  std::atomic<bool> held_;  // by any rank of the node
};

enum class LockType : std::uint8_t { none, shared, exclusive };

// The lock of MPI_Win_lock. Ranks of the node take it themselves, and its owner takes it for the
// others. Writers go in turn. A reader lets one waiting writer go first, so neither side starves;
// but only for a while, since the present readers may be waiting for it.
class EpochLock {
 public:
  // Ranks that have the same bit are woken together.
  static std::uint64_t bit_of(int waiter) noexcept { return std::uint64_t{1} << (waiter % 64); }

  // Once made, a claim must be pursued until it is granted. One that is dropped blocks the lock.
  class Claim {
   public:
    Claim(EpochLock& lock, LockType type) noexcept;
    // Takes the lock if it can be had now. If not, `waiter` is woken at the next release.
    bool pursue(int waiter) noexcept;
    // When pursuing may succeed even without a release.
    [[nodiscard]] Nanoseconds patience_ends() const noexcept { return patience_ends_; }

   private:
    enum class Stage : std::uint8_t { queued, giving_way, counted, granted };
    bool attempt() noexcept;

    EpochLock* lock_;
    Stage stage_;
    std::uint64_t turn_;
    Nanoseconds patience_ends_ = kNever;
  };

  // Gives the bits of the ranks that must be woken.
  [[nodiscard]] std::uint64_t release(LockType type) noexcept;

 private:
  static constexpr std::uint32_t kWriter = 1U << 31;

  // All are sequentially consistent, and written by any rank of the node.
  std::atomic<std::uint32_t> holders_;  // kWriter, and the readers that hold it or are next
  std::atomic<std::uint64_t> turns_given_;
  std::atomic<std::uint64_t> turns_over_;  // by the writer that holds it
  std::atomic<std::uint64_t> waiters_;
};

// Where a dynamic window's regions are listed (regions.hpp). By the owner, under its lock.
struct RegionTree {
  SpinLock lock;
  std::uint32_t root;
  std::uint64_t nodes;
  Aint address;  // in the owner's address space
  std::uint64_t heap_offset;
};

struct Control {
  static constexpr std::uint64_t kNotInHeap = UINT64_MAX;

  // By the owner, once. `unit` comes last, so zero says that the others are not yet written.
  std::atomic<Aint> unit;
  Aint size;
  Aint address;  // in the owner's address space
  std::uint64_t heap_offset;
  bool has_heap;  // and so can reach a batch in shared memory
  // By the owner. Of a dynamic window, it stays set once any such memory has been attached.
  std::atomic<bool> on_gpu;
  // By the owner, under the lock of `regions`.
  std::atomic<std::uint64_t> detachments;

  // The window's one atomicity mechanism. Every accumulate to the rank holds it, whether by loads
  // and stores, by cross-memory attach or on behalf of another rank.
  alignas(64) SpinLock accumulate_lock;
  alignas(64) EpochLock epoch_lock;
  RegionTree regions;

  alignas(64) gpu::Export exported;  // by the owner, once; its size is 0 if there is none
};

// Of a rank of the window that has that slab. Null for one on another node.
inline Control* control_of(const mpi::Slab& slab, int rank) noexcept {
  return reinterpret_cast<Control*>(slab.control(rank));
}

// Releases the epoch lock of a rank of this node, and wakes those who wait for it.
void release_epoch_lock(const Comm& comm, const mpi::Slab& slab, int rank, LockType type) noexcept;

// When a wait for a lock should next call check_other_jobs; never in a window of one job.
Nanoseconds next_lock_watch(const Comm& comm) noexcept;
// Throws if a member from another job has ended: nothing says who holds a lock, and no launcher
// need end this job. Progress must be made between calls.
[[gnu::cold]] void check_other_jobs(const Comm& comm);

}  // namespace tern::rma
