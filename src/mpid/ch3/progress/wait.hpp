// The one wait primitive: spin, then yield, then sleep. It waits on the channels that the call
// holds, and lets go of them now and then, so other threads may change any state meanwhile.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Makes progress until the condition holds. False if the deadline passed first.
bool await(Device& device, const Condition& condition, Explainer explain, Nanoseconds deadline);
// Until the request is done. It holds no more than that needs meanwhile.
[[gnu::noinline]] void await(Device& device, Request& request, Explainer explain,
                             Nanoseconds deadline = kNever);

// The first of the channels that the call holds.
inline Vci& home_vci(const Device& device) noexcept {
  return *device.vcis[this_thread.wanted != 0 ? first_channel(this_thread.wanted) : 0];
}

}  // namespace tern::ch3
