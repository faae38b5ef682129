#include "mpi/rma/control.hpp"

#include <sched.h>

#include <algorithm>

#include "mpid/ch3/neighbor.hpp"
#include "mpid/ch3/progress.hpp"
#include "util/cpu.hpp"

namespace tern::rma {

void SpinLock::contend(const CommOwner* window) {
  // Backing off lets the holder keep the line. After that it has probably lost its CPU.
  constexpr int kLongestPause = 256;
  Nanoseconds watch = 0;
  for (int pauses = 1; !try_lock(); pauses = std::min(2 * pauses, kLongestPause)) {
    if (pauses == kLongestPause) {
      sched_yield();
      if (window == nullptr) continue;
      if (watch == 0) watch = next_lock_watch(window->comm());
      if (watch == kNever || now() < watch) continue;
      watch = 0;
      ch3::progress_fully();
      check_other_jobs(window->comm());
    } else {
      for (int pause = 0; pause < pauses; ++pause) spin_pause();
    }
  }
}

EpochLock::Claim::Claim(EpochLock& lock, LockType type) noexcept
    : lock_(&lock),
      stage_(type == LockType::exclusive ? Stage::queued : Stage::giving_way),
      turn_(type == LockType::exclusive ? lock.turns_given_++ : lock.turns_over_.load()) {
  constexpr Nanoseconds kPatience = 10 * kMillisecond;
  if (stage_ == Stage::giving_way && lock.turns_given_ != turn_) patience_ends_ = now() + kPatience;
}

bool EpochLock::Claim::attempt() noexcept {
  EpochLock& lock = *lock_;
  if (stage_ == Stage::queued && lock.turns_over_ == turn_ && lock.holders_ == 0) {
    std::uint32_t nobody = 0;
    if (lock.holders_.compare_exchange_strong(nobody, kWriter)) stage_ = Stage::granted;
  }
  if (stage_ == Stage::giving_way &&
      (patience_ends_ == kNever || lock.turns_over_ != turn_ || now() >= patience_ends_)) {
    ++lock.holders_;
    stage_ = Stage::counted;
    patience_ends_ = kNever;
  }
  if (stage_ == Stage::counted && (lock.holders_ & kWriter) == 0) stage_ = Stage::granted;
  return stage_ == Stage::granted;
}

bool EpochLock::Claim::pursue(int waiter) noexcept {
  if (attempt()) return true;
  // The bit is set before the last attempt, so any later release sees it.
  const std::uint64_t bit = bit_of(waiter);
  if ((lock_->waiters_ & bit) == 0) lock_->waiters_ |= bit;
  return attempt();
}

std::uint64_t EpochLock::release(LockType type) noexcept {
  if (type == LockType::exclusive) {
    // The subtraction publishes it, before the waiters are read.
    turns_over_.store(turns_over_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    holders_ -= kWriter;
  } else if (--holders_ != 0) {
    return 0;
  }
  return waiters_ == 0 ? 0 : waiters_.exchange(0);
}

void release_epoch_lock(const Comm& comm, const mpi::Slab& slab, int rank, LockType type) noexcept {
  const std::uint64_t waiters = control_of(slab, rank)->epoch_lock.release(type);
  if (waiters == 0) return;
  for (const auto& neighbor : slab.places()) {
    if ((waiters & EpochLock::bit_of(neighbor.rank)) != 0)
      ch3::wake(comm.members->at(neighbor.rank));
  }
}

Nanoseconds next_lock_watch(const Comm& comm) noexcept {
  constexpr Nanoseconds kPeriod = 100 * kMillisecond;
  return comm.members->within_own_job() ? kNever : now() + kPeriod;
}

void check_other_jobs(const Comm& comm) {
  for (int rank = 0; rank < comm.peer_count(); ++rank) ch3::check_alive(comm.members->at(rank));
}

}  // namespace tern::rma
