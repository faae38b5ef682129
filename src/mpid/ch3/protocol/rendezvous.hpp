// The rendezvous protocol. The sender sends an RTS. Once a receive matches it, the receiver copies
// the data itself and sends a FIN, sends a CTS and gets the data as packets, or shares the copy
// with the sender (joint_copy.hpp).
#pragma once

#include "mpid/ch3/protocol/gpu_rendezvous.hpp"

namespace tern::ch3 {

// The request that a packet from there names, or null if it is not at that stage with that VC.
Request* request_at(std::uint32_t index, Request::Stage stage, const Vc& vc) noexcept;

// Makes the RTS of a send whose payload, length and VC are set.
[[gnu::noinline]] void prepare_rts(Request& send) noexcept;
// For a receive whose status already describes the message.
[[gnu::noinline]] void answer_rts(Request& receive, Vc& sender, const Rts& rts) noexcept;

// Each gives false if its packet makes no sense.
bool handle_cts(Vc& receiver, const Header& header, const Cts& cts) noexcept;
bool handle_share(Vc& receiver, const Header& header, const Share& share) noexcept;
bool handle_push(Vc& receiver, const Header& header, const Push& push) noexcept;
bool handle_fin(Vc& receiver, const Header& header, const Fin& fin) noexcept;
bool handle_data(Vc& sender, const Header& header, Bytes payload) noexcept;
bool handle_pull(Vc& sender, const Header& header, const Pull& pull) noexcept;
bool handle_read(Vc& sender, const Header& header, const Read& read) noexcept;
bool handle_data_end(Vc& sender, const Header& header, const DataEnd& end) noexcept;

// The receive that a kData packet of that length belongs to, or null if there is none.
Request* receive_for_data(const Vc& sender, const Header& header, std::size_t length) noexcept;

// Once that packet's bytes are in its payload.
inline void after_data(Request& receive) noexcept {
  if (receive.payload.remaining() == 0 && (receive.duties & Request::kAwaitsDataEnd) == 0) {
    receive.complete();
  }
}

}  // namespace tern::ch3
