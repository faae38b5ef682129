// Noticing that mpiexec has asked what this rank is doing, with no signal handler and no thread.
//
// Waits and tests look at the launcher's socket now and then, where they have read the clock
// anyway, and a sleep ends when it is readable. Each thread that waits then answers for itself,
// since only it can tell which call it is in. A rank outside MPI does not answer.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Under channel 0. Opens the inquiry if a question has come.
void listen_to_launcher(Device& device, Nanoseconds time) noexcept;

// For the rest the caller holds the library.
void attend_to_launcher(Device& device, const Waiter& waiter, Nanoseconds time) noexcept;
// For a rank whose calls succeed at once. It answers only if no waiter has in the meantime.
void attend_to_launcher_in_passing(Device& device, Nanoseconds time) noexcept;

}  // namespace tern::ch3
