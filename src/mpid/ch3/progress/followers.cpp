#include "mpid/ch3/progress/followers.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace tern::ch3 {

// It leaves its stack only with its channel held, so a waker that holds that may touch it.
struct Follower : Link<> {
  enum State : std::uint32_t { kYielding, kAsleep, kCalled };

  Role role;
  ChannelSet needs;
  const Condition& condition;
  std::atomic<State> state = kYielding;  // kAsleep by the follower, and kCalled by its waker
};

namespace {

constexpr Nanoseconds kYieldTime = 100 * kMicrosecond;

void call(Follower& follower) noexcept {
  follower.unlink();
  if (follower.state.exchange(Follower::kCalled) == Follower::kAsleep) {
    syscall(SYS_futex, &follower.state, FUTEX_WAKE_PRIVATE, 1);
  }
}

void await_call(Follower& follower, Nanoseconds deadline) noexcept {
  if (follower.role == Role::follower) {
    const Nanoseconds stop_yielding = std::min(deadline, now() + kYieldTime);
    while (follower.state == Follower::kYielding && now() < stop_yielding) sched_yield();
  }
  Follower::State yielding = Follower::kYielding;
  if (!follower.state.compare_exchange_strong(yielding, Follower::kAsleep)) return;
  const timespec limit{deadline / kSecond, deadline % kSecond};
  syscall(SYS_futex, &follower.state, FUTEX_WAIT_BITSET_PRIVATE, Follower::kAsleep,
          deadline == kNever ? nullptr : &limit, nullptr, FUTEX_BITSET_MATCH_ANY);
}

}  // namespace

void follow(Vci& vci, Role role, const Condition& condition, Nanoseconds deadline) noexcept {
  Locks& locks = vci.device.locks;
  Follower follower{{}, role, this_thread.wanted, condition};
  vci.waiters.followers.push_back(follower);
  locks.watch(only_channel(vci.number), 1);
  {
    const Released released(locks, Released::Waiters::leave);
    await_call(follower, deadline);
  }
  locks.watch(only_channel(vci.number), -1);
  if (follower.linked()) follower.unlink();
}

bool wake_satisfied_followers(Vci& vci) noexcept {
  bool any = false;
  for (Follower& follower : vci.waiters.followers) {
    // One that began to follow when its channel was the whole library must now look for itself.
    if (Locks::holds(follower.needs) ? follower.condition() : follower.role == Role::follower) {
      call(follower);
      any = true;
    }
  }
  return any;
}

void wake_first_follower(Vci& vci) noexcept {
  for (Follower& follower : vci.waiters.followers) {
    if (follower.role == Role::follower) return call(follower);
  }
}

void wake_all(Device& device, Role role) noexcept {
  device.for_each_vci([&](Vci& vci) {
    for (Follower& follower : vci.waiters.followers) {
      if (follower.role == role) call(follower);
    }
  });
}

void wake_sleeper(Device& device) noexcept {
  if (!device.sleeper.asleep || !device.sleeper.asleep.exchange(false)) return;
  nemesis::Waker(device.segment, device.doorbell, device.segment.own_rank()).notify();
}

}  // namespace tern::ch3
