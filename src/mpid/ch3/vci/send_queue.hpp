// Getting packets out. What cannot go at once waits on its VC, in order, for progress to push it;
// its request stays incomplete until then, so somebody always has reason to drive it.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Sends request.packet to request.vc, behind whatever is waiting there.
void enqueue(Request& request) noexcept;

// Sends a packet that belongs to no request.
template <class Body>
void send_control(Vc& vc, const Header& header, const Body& body) noexcept {
  Request& request = vc.vci.requests.take(nullptr);
  request.released = true;
  request.may_defer = false;
  request.vc = &vc;
  request.prepare(header, body);
  enqueue(request);
}

// After a fragment from there: sends the next fragment of a rendezvous, if one is under way.
void take_turn(Vc& vc) noexcept;
// Has progress send what that VC is owed, if anything.
void push_soon(Vc& vc) noexcept;
// Says whether anything moved.
bool push_busy_vcs(Vci& vci) noexcept;
// A netmod has finished with the packet of that request.
void resume_send(Request& request, bool delivered) noexcept;
// Ends the connections to that job's processes, each once nothing is waiting to go on it.
void forget_job(Vci& vci, std::uint64_t job) noexcept;

}  // namespace tern::ch3
