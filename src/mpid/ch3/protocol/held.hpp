// Letting go of the sends that the budget has turned into RTSs, once they prove to be in the way.
// The receiver fetches their data as if they had been eager, or turns them away with an error.
#pragma once

#include <algorithm>

#include "util/clock.hpp"

#include "mpid/ch3/core/packet.hpp"
#include "mpid/ch3/core/vc.hpp"

namespace tern::ch3 {

// What is known of the processes that a wait depends on, directly or not.
struct Standstill {
  void meet(const Standstill& other) noexcept {
    lasted = std::min(lasted, other.lasted);
    certain &= other.certain;
  }

  Nanoseconds lasted = 0;  // for so long, none of them has done anything but wait or test in vain
  bool certain = false;    // and none can: each is in a blocking call on its only thread
};

// For a held sender that this process may be waiting for. The less is known, the later it acts.
// The caller holds the library.
void relieve(Vc& sender, const Standstill& found, Nanoseconds time);

// False if the packet makes no sense.
bool handle_refusal(Vc& receiver, const Header& header, const Refusal& refusal) noexcept;

}  // namespace tern::ch3
