// Writing packets to a connected VC's shared memory or netmod. Their order is send_queue.hpp's.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

enum class Step {
  blocked,   // there is no room, or no credit
  moved,     // some has gone
  gave_way,  // some has gone, and it is the turn of what the other end has sent
  finished,
};

// Sends as much of request.packet as can go now.
Step emit(Vc& vc, Request& request) noexcept;
// Sends a packet that has no data, unless there is no room.
bool emit_control(Vc& vc, const Header& header, Bytes body, bool may_defer = false) noexcept;
// After an RTS: makes a blocking send's first fragment ready while the answer comes.
void fill_ahead(const Request& send) noexcept;

}  // namespace tern::ch3
