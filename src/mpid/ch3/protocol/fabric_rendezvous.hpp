// A rendezvous with a buffer in device memory, over a fabric whose cards reach it (FI_HMEM):
//
//   kRts, kCts that asks for an export, kRead, kFin
//
// The receiver's card reads the sender's memory. Both buffers must be one run. An end that cannot
// register its buffer falls back on kCts and kData.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

// Whether a receive that has met an RTS, and has its VC, could read the message.
bool may_read_by_fabric(const Request& receive) noexcept;
// Lets the receiver read what remains of a send, if it can, and makes its packet say so.
void expose_to_fabric(Request& send, std::uint32_t receive) noexcept;
// The netmod gives the receive back, in Stage::copying, with its FIN ready to go.
bool start_fabric_read(Request& receive, const Read& read, Fin fin) noexcept;

}  // namespace tern::ch3
