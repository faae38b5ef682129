// A short blocking send that has credit does not wait for its receiver to start, to accept the
// connection or to make room. If it is held up, it leaves a copy for progress to send.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

// For an eager one, before a netmod gets it: that may keep the data's address.
[[gnu::noinline]] void copy_ahead_of_netmod(Request& send) noexcept;

// For one that is incomplete. Waits a moment, and says whether the request has then been left, and
// so released.
[[gnu::noinline]] bool leave_if_held_up(Request& send);

// For the user's MPI_Cancel. An eager send that has partly gone can only be finished, so it leaves
// a copy of the rest.
void cancel_without_waiting(Request& request);

}  // namespace tern::ch3
