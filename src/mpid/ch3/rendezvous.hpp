// The rendezvous protocol. The sender announces a message; once a receive matches it, the receiver
// copies it itself or clears the sender to stream it.
#pragma once

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

// The request that a packet from that peer names, or null if it is not at that stage with it.
Request* request_at(std::uint32_t index, Request::Stage stage, const Vc& peer) noexcept;

// For a receive whose outcome already describes the announced message.
void accept_offer(Request& receive, Vc& sender, const Terms& offer) noexcept;

// Handles kClear, kTaken, kRead, kFinished, kCancel and kCancelled. False if it makes no sense.
bool handle_reply(Vc& sender, const Header& header, const Terms& terms) noexcept;
// The same for kPush and kPull.
bool handle_exposure(Vc& sender, const Header& header, Bytes payload) noexcept;

// The receive that a kData packet of that length belongs to, or null if there is none.
Request* receive_for_data(const Vc& sender, const Header& header, std::size_t length) noexcept;
// Once that packet's bytes are in its payload.
inline void after_data(Request& receive) noexcept {
  if (receive.payload.remaining() == 0 && (receive.duties & Request::kAwaitsFinish) == 0)
    receive.complete();
}

}  // namespace tern::ch3
