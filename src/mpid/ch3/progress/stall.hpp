// How processes that have waited a while talk to each other, to find out whether they ever can go
// on: deadlock.hpp and mismatch.hpp.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// When to ask again after that long in vain: soon at first, and yet only some hundred times a day,
// since the questions lie unread at a process that computes.
constexpr Nanoseconds pause_after(Nanoseconds waited) noexcept {
  return std::max(std::min(waited / 2, 50 * kMillisecond), waited / 32);
}

// False for a process that has failed or left, or has not been introduced.
inline bool is_within_call(const Vc& vc) noexcept {
  return !vc.failed() && !vc.hung_up && !vc.hang_up_wanted && vc.introduced();
}

// Sends a packet behind all that was sent before, or else drops it. One that had to wait for room
// would pile up at a process that is outside MPI, and could keep this one from ending.
void send_or_drop(Vc& vc, const Header& header, Bytes body) noexcept;

// Visits the waits of all the program's threads, while locks are in use.
template <class Visit>
void for_each_waiter(const Device& device, Visit visit) {
  device.for_each_vci([&](Vci& vci) {
    for (const WaitingThread& thread : vci.waiters.threads) visit(*thread.waiter);
  });
}

}  // namespace tern::ch3
