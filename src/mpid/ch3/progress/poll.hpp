// Taking packets out of a channel's receive queue and fastboxes, for protocol/dispatch.hpp.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Handles what is waiting; says whether anything was.
bool poll_shared_memory(Vci& vci) noexcept;
// Handles all that was there when it was called, however much that is.
bool catch_up_with_shared_memory(Vci& vci) noexcept;
// For one sender's fastbox: about one long message, or all that it holds.
void take_waiting_message(Vc& sender) noexcept;
void drain_fully(Vc& sender) noexcept;

// The sender of a record in the queue.
Vc& vc_in_segment(Vci& vci, int host_rank) noexcept;

}  // namespace tern::ch3
