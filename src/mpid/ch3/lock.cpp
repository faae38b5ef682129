#include "mpid/ch3/lock.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <utility>

#include "mpid/ch3/followers.hpp"
#include "mpid/ch3/progress_thread.hpp"
#include "mpid/ch3/sleep.hpp"
#include "util/cpu.hpp"

namespace tern::ch3 {
namespace {

// Its release is a plain store. A thread that is spinning for it can claim the next turn, so the
// lock is fair among threads that have a CPU. One that gives its CPU up gives its claim up too, or
// every turn would need a switch of threads; but not once it has waited kLongestOvertaking.
constexpr Nanoseconds kLongestOvertaking = kMillisecond;
std::atomic<bool> held;
std::atomic<bool> claimed;      // relaxed: it chooses who tries, and orders nothing
std::atomic<pthread_t> holder;  // relaxed: a thread only ever compares it with itself
int depth = 0;

// The acquire pairs with the release in give_up.
bool try_take() noexcept { return !held.exchange(true, std::memory_order_acquire); }

[[gnu::noinline]] void await_turn() noexcept {
  constexpr int kSpins = 32;
  constexpr int kYields = 2000;
  constexpr timespec kNap{0, 50 * kMicrosecond};
  Nanoseconds since = 0;
  bool has_claim = false;
  for (long rounds = 0;; ++rounds) {
    for (int spins = 0; spins < kSpins; ++spins) {
      has_claim =
          has_claim || (!lock_contended() && !claimed.exchange(true, std::memory_order_relaxed));
      if (has_claim && !held.load(std::memory_order_relaxed) && try_take()) {
        return claimed.store(false, std::memory_order_relaxed);
      }
      spin_pause();
    }
    if (since == 0) since = now();
    if (has_claim && now() - since < kLongestOvertaking) {
      has_claim = false;
      claimed.store(false, std::memory_order_relaxed);
    }
    rounds < kYields ? sched_yield() : nanosleep(&kNap, nullptr);
  }
}

void take(int new_depth) noexcept {
  if (lock_contended() || !try_take()) await_turn();
  holder.store(pthread_self(), std::memory_order_relaxed);
  depth = new_depth;
}

// Returns the depth that it was held at.
int give_up() noexcept {
  const int old_depth = std::exchange(depth, 0);
  holder.store({}, std::memory_order_relaxed);
  held.store(false, std::memory_order_release);  // pairs with the acquire in try_take
  return old_depth;
}

bool held_here() noexcept { return holder.load(std::memory_order_relaxed) == pthread_self(); }

// Whatever this thread did under the lock may be what a waiting one needs.
void tell_waiting_threads() noexcept {
  wake_satisfied_followers();
  wake_sleeping_thread();
}

}  // namespace

void detail::lock() noexcept {
  if (held_here()) {
    ++depth;
  } else {
    take(1);
    ++calls_begun;
  }
}

void detail::unlock() noexcept {
  if (depth > 1) {
    --depth;
    return;
  }
  if (at_end_of_call != nullptr) at_end_of_call();
  tell_waiting_threads();
  give_up();
}

Unlocked::Unlocked() noexcept : depth_(0) {
  if (!held_here()) return;
  tell_waiting_threads();
  depth_ = give_up();
}

Unlocked::Unlocked(Quietly /*tag*/) noexcept : depth_(held_here() ? give_up() : 0) {}

Unlocked::~Unlocked() {
  if (depth_ != 0) take(depth_);
}

bool lock_contended() noexcept { return claimed.load(std::memory_order_relaxed); }

}  // namespace tern::ch3
