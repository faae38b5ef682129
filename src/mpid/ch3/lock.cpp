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

// A ticket lock: fair, and its release is a plain store.
// The tickets start just short of wrapping, so that every threaded run crosses that.
constexpr std::uint32_t kFirstTicket = UINT32_MAX - 1000;
std::atomic<std::uint32_t> next_ticket = kFirstTicket;
std::atomic<std::uint32_t> now_serving = kFirstTicket;  // by the holder
std::atomic<pthread_t> holder;  // relaxed: a thread only ever compares it with itself
int depth = 0;

[[gnu::noinline]] void await_turn(std::uint32_t ticket) noexcept {
  constexpr int kSpins = 32;
  constexpr int kYields = 2000;
  constexpr timespec kNap{0, 50 * kMicrosecond};
  // Pairs with the release in give_up.
  for (long tries = 0; now_serving.load(std::memory_order_acquire) != ticket; ++tries) {
    if (tries < kSpins) {
      spin_pause();
    } else if (tries < kYields) {
      sched_yield();
    } else {
      nanosleep(&kNap, nullptr);
    }
  }
}

void take(int new_depth) noexcept {
  const std::uint32_t ticket = next_ticket.fetch_add(1, std::memory_order_relaxed);
  // Pairs with the release in give_up.
  if (now_serving.load(std::memory_order_acquire) != ticket) await_turn(ticket);
  holder.store(pthread_self(), std::memory_order_relaxed);
  depth = new_depth;
}

// Returns the depth that it was held at.
int give_up() noexcept {
  const int held = std::exchange(depth, 0);
  holder.store({}, std::memory_order_relaxed);
  // Pairs with the acquires in take and await_turn.
  now_serving.store(now_serving.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  return held;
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

bool lock_contended() noexcept {
  // Relaxed: a hint, which orders nothing.
  return next_ticket.load(std::memory_order_relaxed) - now_serving.load(std::memory_order_relaxed) >
         1;
}

}  // namespace tern::ch3
