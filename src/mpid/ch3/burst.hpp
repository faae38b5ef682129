// The path that sets the message rate: short messages in a ring meet their posted receives.
#pragma once

#include "mpid/ch3/peer.hpp"

namespace tern::ch3 {

// Takes messages for as long as each fits the first receive of one mailbox, and leaves all else to
// the general handlers. Says whether it used up the ring's records or that mailbox's receives.
bool receive_burst(Vc& sender) noexcept;

}  // namespace tern::ch3
