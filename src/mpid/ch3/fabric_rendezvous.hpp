// A rendezvous with a buffer in device memory, over a fabric whose cards reach it (FI_HMEM):
//
//   kAnnounce, kClear that asks for an export, kRead, kTaken
//
// The receiver's card reads the sender's memory. Both buffers must be one run. An end that cannot
// register its buffer falls back on kClear and kData.
#pragma once

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

// Whether a receive that has met an offer from that peer could read the message.
bool may_read_by_fabric(const Request& receive, const Vc& sender) noexcept;

// Lets the receiver read what remains of a send, and makes its packet say so. False if it cannot.
bool expose_to_fabric(Request& send, std::uint32_t receive) noexcept;
// Ends that, if the send is exposed.
void withdraw_from_fabric(Request& send) noexcept;

// For a kRead. The netmod gives the receive back, in Stage::copying, with kTaken ready to go.
bool start_fabric_read(Request& receive, const Header& header, const Terms& terms) noexcept;

}  // namespace tern::ch3
