// When several threads wait, one polls and the others follow: each waits on a word of its own
// until its condition holds or the poller leaves.
#pragma once

#include "mpid/ch3/progress.hpp"

namespace tern::ch3 {

// Waits as a follower until told to look again, or until the deadline.
void follow(const Condition& condition, Nanoseconds deadline) noexcept;

// Says whether there were any.
bool wake_satisfied_followers() noexcept;

void wake_all_followers() noexcept;

// For a thread that stops polling: another takes over.
void wake_first_follower() noexcept;

}  // namespace tern::ch3
