// What waits and tests attend to besides traffic: mpiexec's questions, deadlocks behind the budget
// and mismatched collectives. That takes the whole library, so with several channels it is done
// only when there is a reason. Each call may let other threads in, unless it says otherwise.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// For a thread whose wait or test has found nothing. Gives the time by which to call again.
Nanoseconds review(Device& device, Waiter& waiter, Nanoseconds time) noexcept;
void review_if_due(Vci& vci, Waiter& waiter, Nanoseconds time) noexcept;
// Notes any reason that the channel has. It lets no thread in.
void look_for_reason(Vci& vci, Nanoseconds time) noexcept;

// For a follower, whose poller does the rest for it.
void answer_if_asked(Device& device, Waiter& waiter) noexcept;
// For a thread whose calls succeed at once.
void review_in_passing(Vci& vci, Nanoseconds time) noexcept;

}  // namespace tern::ch3
