// Withdrawing a send or a receive. A send whose RTS has left races with its receiver for the
// ticket. One without a ticket asks the receiver, which answers only if no receive has matched it.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

// It completes either way, and its status says which.
void cancel(Request& request);

bool handle_cancel(Vc& sender, const Header& header, const Cancel& cancel) noexcept;
bool handle_withdrawn(Vc& sender, const Header& header, const Withdrawn& withdrawn) noexcept;
bool handle_cancelled(Vc& receiver, const Header& header, const Cancelled& cancelled) noexcept;

}  // namespace tern::ch3
