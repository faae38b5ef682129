// Sleeping until another process, a socket or another thread has something for this one. One thread
// sleeps for all channels; any other that has as little to do rests until that one wakes.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Arms the netmods, and adds the descriptors by which work comes from beyond the segment. Gives the
// longest that a sleep may last, or kNever.
Nanoseconds prepare_for_sleep(Device& device, std::vector<pollfd>& watched);

// Sleeps once, unless a last look finds work or the condition true. Says whether there is a sign of
// work. `vci` is the wait's first channel.
[[gnu::noinline]] bool sleep_unless(Vci& vci, const Condition& condition, Nanoseconds deadline);

}  // namespace tern::ch3
