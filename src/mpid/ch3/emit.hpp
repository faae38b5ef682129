// Writing packets to a connected peer's shared memory or netmod. Their order is outbound.hpp's.
#pragma once

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

enum class Step {
  blocked,   // there is no room, or no allowance
  moved,     // some has gone
  gave_way,  // some has gone, and it is the turn of what the peer has sent
  finished,
};

// Sends as much of request.packet as can go now.
Step emit(Vc& peer, Request& request) noexcept;

// Sends a packet of Terms, unless there is no room.
bool emit_terms(Vc& peer, const Header& header, const Terms& terms, bool may_defer) noexcept;

// After an announcement: makes a blocking send's first fragment ready while the answer comes.
void fill_ahead(const Request& send) noexcept;

}  // namespace tern::ch3
