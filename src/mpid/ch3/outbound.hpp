// Getting packets out. What cannot go at once waits on its peer, in order, for progress to push
// it; its request stays incomplete until then, so somebody always has reason to drive it.
#pragma once

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

// Sends request.packet to request.peer, behind whatever is waiting there.
void enqueue(Request& request) noexcept;

// Sends a control packet that belongs to no request.
void send_control(Peer& peer, const Header& header, const Terms& terms) noexcept;

// Says whether anything moved.
bool push_busy_peers() noexcept;

// A netmod has finished with the packet of that request.
void resume_send(Request& request, bool delivered) noexcept;

// Ends the connection to a peer once nothing is waiting to go to it.
void hang_up_when_sent(Peer& peer) noexcept;

}  // namespace tern::ch3
