#include "mpid/ch3/followers.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "mpid/ch3/lock.hpp"

namespace tern::ch3 {
namespace {

constexpr Nanoseconds kYieldTime = 100 * kMicrosecond;

enum FollowerState : std::uint32_t { kYielding, kAsleep, kCalled };

// It leaves its stack only with the lock held, so a waker that holds the lock may touch it.
struct Follower : Link<> {
  explicit Follower(const Condition& condition) noexcept : condition(condition) {}
  const Condition& condition;
  std::atomic<FollowerState> state =
      kYielding;  // kAsleep by the follower, and kCalled by its waker
};

constinit List<Follower> followers;

void call(Follower& follower) noexcept {
  follower.unlink();
  if (follower.state.exchange(kCalled) == kAsleep) {
    syscall(SYS_futex, &follower.state, FUTEX_WAKE_PRIVATE, 1);
  }
}

void await_call(Follower& follower, Nanoseconds deadline) noexcept {
  const Nanoseconds stop_yielding = std::min(deadline, now() + kYieldTime);
  while (follower.state == kYielding && now() < stop_yielding) sched_yield();
  FollowerState yielding = kYielding;
  if (!follower.state.compare_exchange_strong(yielding, kAsleep)) return;
  const timespec limit{deadline / kSecond, deadline % kSecond};
  syscall(SYS_futex, &follower.state, FUTEX_WAIT_BITSET_PRIVATE, kAsleep,
          deadline == kNever ? nullptr : &limit, nullptr, FUTEX_BITSET_MATCH_ANY);
}

}  // namespace

void follow(const Condition& condition, Nanoseconds deadline) noexcept {
  Follower follower(condition);
  followers.push_back(follower);
  {
    const Unlocked unlocked;
    await_call(follower, deadline);
  }
  if (follower.linked()) follower.unlink();
}

bool wake_satisfied_followers() noexcept {
  bool any = false;
  for (Follower& follower : followers) {
    if (!follower.condition()) continue;
    call(follower);
    any = true;
  }
  return any;
}

void wake_all_followers() noexcept {
  for (Follower& follower : followers) call(follower);
}

void wake_first_follower() noexcept {
  if (!followers.empty()) call(followers.front());
}

}  // namespace tern::ch3
