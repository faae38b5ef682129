// Passive target: locks and flushes. A rank takes the lock of a target on its node itself, at once.
// That of any other is asked for with the first batch, and released with the last.

#include "api/rma.hpp"
#include "mpi/rma/completion.hpp"
#include "mpi/rma/origin.hpp"
#include "mpi/rma/window.hpp"

namespace tern::mpi {
namespace {

using rma::Epochs;
using rma::LockType;
using Access = Epochs::Access;
using rma::Completion;

void acquire(Window& win, int rank, LockType type) {
  rma::Control* const control = win.control(rank);
  if (control == nullptr || type == LockType::none) return;
  rma::EpochLock::Claim claim(control->epoch_lock, type);
  const auto granted = [&] { return claim.pursue(win.rank()); };
  const auto explain = [&](ch3::Explanation& why) {
    why.awaits(fmt::format("{} lock on rank {}",
                           type == LockType::shared ? "a shared" : "an exclusive", rank),
               &win.comm(), ch3::Explanation::kSomeRank);
  };
  while (!granted()) {
    const Nanoseconds watch = rma::next_lock_watch(win.comm());
    const bool woken = ch3::wait_until(granted, explain, std::min(watch, claim.patience_ends()));
    // The claim that this drops holds up only ranks that will find the same death.
    if (!woken && now() >= watch) rma::check_other_jobs(win.comm());
  }
}

[[gnu::always_inline]] inline void forget_lock(Window& win, int rank) noexcept {
  Epochs& epochs = win.epochs;
  epochs.locks.erase(epochs.place_of(rank));
  win.set_access(epochs.locks.empty() ? Access::none : Access::lock);
}

bool is_local_lock(const Window& win, int rank, LockType type) noexcept {
  return type != LockType::none && win.control(rank) != nullptr;
}

bool is_remote_lock(const Window& win, const Epochs::Lock& lock) noexcept {
  return lock.type != LockType::none && win.control(lock.rank) == nullptr;
}

void check_passive(const Window& win) {
  if (win.epochs.passive()) return;
  fail(MPI_ERR_RMA_SYNC,
       "no passive-target epoch is open; call MPI_Win_lock or MPI_Win_lock_all first");
}

// A call first ends its epoch, and only then reports what went wrong in it.
void finish(Window& win, bool waited) {
  // The pass after an answer polls every socket, which is better done once the next batch has left.
  if (!waited) rma::count_synchronisation(win);
  win.report_failure();
}

// Programs flush to be sure that they hold a lock.
void request_if_need_be(Window& win, int rank) {
  const Epochs::Lock* const lock = win.epochs.find(rank);
  if (lock != nullptr && !lock->requested && is_remote_lock(win, *lock)) {
    win.need_origin().request_lock(rank);
  }
}

[[gnu::noinline]] void flush_in_general(Window& win, int rank, Completion completion) {
  check_destination(rank, win.comm(), "rank");
  if (rank == MPI_PROC_NULL) return;
  check_passive(win);
  if (win.epochs.access == Access::lock) win.epochs.checked_lock(rank);
  if (completion == Completion::remote) {
    rma::complete_direct_operations(win);
    request_if_need_be(win, rank);
  }
  finish(win, win.flush(rank, completion));
}

[[gnu::always_inline]] inline bool is_direct(const Window& win, int rank) noexcept {
  return win.recent.rank == rank && win.epochs.passive();
}

}  // namespace

void win_lock(int lock_type, int rank, int assertions, Window& win) {
  if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE) {
    fail(MPI_ERR_LOCKTYPE, "lock_type is {}, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE",
         lock_type);
  }
  check_destination(rank, win.comm(), "rank");
  rma::check_assertions(assertions, MPI_MODE_NOCHECK);
  if (rank == MPI_PROC_NULL) return;
  Epochs& epochs = win.epochs;
  if (epochs.access != Access::lock) epochs.check_no_access();
  if (epochs.find(rank) != nullptr) {
    fail(MPI_ERR_RMA_SYNC, "this process has locked rank {} already; unlock it first", rank);
  }
  LockType type = lock_type == MPI_LOCK_SHARED ? LockType::shared : LockType::exclusive;
  if (assertions != 0) type = LockType::none;
  epochs.locks.insert(epochs.place_of(rank), {rank, type, false});
  epochs.access = Access::lock;
  try {
    acquire(win, rank, type);
  } catch (...) {
    forget_lock(win, rank);
    throw;
  }
  win.tell_memcheck();
}

void win_unlock(int rank, Window& win) {
  check_destination(rank, win.comm(), "rank");
  if (rank == MPI_PROC_NULL) return;
  Epochs& epochs = win.epochs;
  const Epochs::Lock lock = epochs.checked_lock(rank);
  if (is_remote_lock(win, lock)) win.need_origin().release_lock(rank, lock.type);
  const bool waited = win.flush(rank, Completion::remote);
  if (is_local_lock(win, rank, lock.type)) {
    win.release_lock(rank, lock.type);  // which is a fence too
  } else {
    rma::fence(win);
  }
  forget_lock(win, rank);
  finish(win, waited);
}

void win_lock_all(int assertions, Window& win) {
  rma::check_assertions(assertions, MPI_MODE_NOCHECK);
  win.epochs.check_no_access();
  win.epochs.lock_all_type = assertions != 0 ? LockType::none : LockType::shared;
  win.set_access(Access::lock_all);
  win.tell_memcheck();
  if (assertions != 0) return;
  for (const auto& neighbor : win.neighbors()) {
    try {
      acquire(win, neighbor.rank, LockType::shared);
    } catch (...) {
      for (const auto* held = win.neighbors().data(); held != &neighbor; ++held) {
        win.release_lock(held->rank, LockType::shared);
      }
      win.set_access(Access::none);
      throw;
    }
  }
}

void win_unlock_all(Window& win) {
  Epochs& epochs = win.epochs;
  if (epochs.access != Access::lock_all) {
    fail(MPI_ERR_RMA_SYNC, "the window is not locked by MPI_Win_lock_all; call that first");
  }
  for (const Epochs::Lock& lock : epochs.locks) win.origin()->release_lock(lock.rank, lock.type);
  const bool waited = win.flush(rma::kEveryone, Completion::remote);
  rma::fence(win);
  if (epochs.lock_all_type != LockType::none) {
    for (const auto& neighbor : win.neighbors()) win.release_lock(neighbor.rank, LockType::shared);
  }
  epochs.locks = std::vector<Epochs::Lock>();
  win.set_access(Access::none);
  finish(win, waited);
}

void win_flush(int rank, Window& win) {
  if (!is_direct(win, rank)) return flush_in_general(win, rank, Completion::remote);
  rma::complete_direct_operations(win);
  rma::count_synchronisation(win);
}

void win_flush_local(int rank, Window& win) {
  if (!is_direct(win, rank)) return flush_in_general(win, rank, Completion::local);
  rma::count_synchronisation(win);
}

void win_flush_all(Window& win) {
  check_passive(win);
  rma::complete_direct_operations(win);
  // By index, since other threads may lock and unlock during a wait.
  for (std::size_t next = 0; win.epochs.access == Access::lock && next < win.epochs.locks.size();
       ++next) {
    request_if_need_be(win, win.epochs.locks[next].rank);
  }
  finish(win, win.flush(rma::kEveryone, Completion::remote));
}

void win_flush_local_all(Window& win) {
  check_passive(win);
  finish(win, win.flush(rma::kEveryone, Completion::local));
}

void win_sync(Window& win) {
  rma::fence(win);
  win.tell_memcheck();
  // The program may be polling for what only this rank's RmaTarget can write.
  if (win.target() != nullptr) ch3::progress();
  rma::count_synchronisation(win);
}

}  // namespace tern::mpi
