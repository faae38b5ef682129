// The path that sets the message rate: short messages in a ring meet their posted receives.
#pragma once

#include "mpid/ch3/match/context_table.hpp"

namespace tern::ch3 {

// Takes messages for as long as each fits the first receive of one context, and leaves all else to
// the general handlers. Says whether it used up the ring's records or that context's receives.
bool receive_burst(const ContextTable& contexts, int channel, Vc& sender) noexcept;

}  // namespace tern::ch3
