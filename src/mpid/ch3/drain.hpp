// Taking packets out of the receive queue and the fastboxes, for the handlers in inbound.hpp.
#pragma once

#include "mpid/ch3/peer.hpp"

namespace tern::ch3 {

// Handles what is waiting; says whether anything was.
bool poll_shared_memory() noexcept;
// The same for one peer's fastbox: about one long message, or all that it holds.
void take_waiting_message(Vc& peer) noexcept;
void drain_inlet_fully(Vc& peer) noexcept;

// The sender of a record in the queue.
Vc& peer_in_segment(int host_rank) noexcept;

// Where a sender writes after a record of promotion with that index.
struct Fastbox {
  nemesis::RingReader ring;
  nemesis::ReplySlot baton;
};
Fastbox promoted_fastbox(const Vc& sender, std::uint32_t index) noexcept;

}  // namespace tern::ch3
