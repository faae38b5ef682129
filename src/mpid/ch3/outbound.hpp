// Getting packets out. What cannot go at once waits on its peer, in order, for progress to push
// it; its request stays incomplete until then, so somebody always has reason to drive it.
#pragma once

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

// Sends request.packet to request.peer, behind whatever is waiting there.
void enqueue(Request& request) noexcept;

// Sends a control packet that belongs to no request.
void send_control(Vc& peer, const Header& header, const Terms& terms) noexcept;

// After a fragment from that peer: sends it the next fragment of a rendezvous, if one is under way.
void take_turn(Vc& peer) noexcept;

// Has progress send what that peer is owed, if anything.
void push_soon(Vc& peer) noexcept;

// Makes a rendezvous of an eager send that has not left.
void turn_into_offer(Request& send) noexcept;

// Takes a send out of the gauge of held sends, if it is in it.
void stop_holding(Request& send) noexcept;

// Says whether anything moved.
bool push_busy_peers() noexcept;

// A netmod has finished with the packet of that request.
void resume_send(Request& request, bool delivered) noexcept;

// Ends the connection to a peer once nothing is waiting to go to it.
void hang_up_when_sent(Vc& peer) noexcept;

}  // namespace tern::ch3
