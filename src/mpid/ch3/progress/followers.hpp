// When several threads wait on a channel, one polls and the others follow: each waits on a word of
// its own until its condition holds or the poller leaves. A poller that has found nothing for long
// rests in the same way, if another thread is awake or is asleep for all.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

enum class Role : bool { follower, resting_poller };

// Waits until told to look again, or until the deadline. The condition needs what the call holds.
void follow(Vci& vci, Role role, const Condition& condition, Nanoseconds deadline) noexcept;

// Says whether there were any.
bool wake_satisfied_followers(Vci& vci) noexcept;
// For a thread that stops polling: another takes over.
void wake_first_follower(Vci& vci) noexcept;
// On every channel.
void wake_all(Device& device, Role role) noexcept;
// Ends the sleep of another thread, if one is asleep.
void wake_sleeper(Device& device) noexcept;

// Whatever this thread did on that channel may be what a waiting one needs.
inline void tell_waiters(Vci& vci) noexcept {
  wake_satisfied_followers(vci);
  wake_sleeper(vci.device);
}

}  // namespace tern::ch3
