// Hands each packet that comes in to its protocol. Handlers never block and never call the user's
// code. Every length and index in a packet is checked, and a VC that breaks the rules is failed.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

// Says whether the packet ended a long message, or took the last receive of its context.
bool handle_packet(Vc& sender, const Header& header, Bytes payload) noexcept;

// Where a netmod may put a payload that has yet to arrive, or null. If not null, it calls
// finish_placed_packet in place of handle_packet.
std::byte* place_packet(Vc& sender, const Header& header, std::size_t length) noexcept;
void finish_placed_packet(Vc& sender, const Header& header, std::size_t length) noexcept;

}  // namespace tern::ch3
