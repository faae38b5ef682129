// Ends the wait of a collective for a rank that will never do its part.
//
// A rank that has waited long tells the awaited one which call it is in. That one answers only if
// it is in the same call with other arguments, or has finished it. The answer comes behind all that
// it sent, so whatever is still awaited then will not come.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// For a blocking collective, and for all that run as tasks. The caller holds the library. Each
// gives the time by which to call again.
Nanoseconds compare_waiter(const Device& device, Waiter& waiter, Nanoseconds time) noexcept;
Nanoseconds compare_tasks(Device& device, Nanoseconds time) noexcept;

// Handles kWaitingIn and kElsewhere, which travel on the context's channel. False if the packet
// makes no sense.
bool handle_comparison(Vc& sender, const Header& header, Bytes payload) noexcept;

}  // namespace tern::ch3
