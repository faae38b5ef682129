// What processes that have waited a while tell each other, to find out whether they ever can go on.
// All of it travels in kStall packets, whose header has a Stall for its tag.
#pragma once

#include "mpid/ch3/inquiry.hpp"
#include "mpid/ch3/packet.hpp"
#include "mpid/ch3/peer.hpp"

namespace tern::ch3 {

enum Stall : std::int32_t {
  kSurvey,      // deadlock.hpp
  kEcho,        // deadlock.hpp
  kTurnedAway,  // held.hpp
  kWaitingIn,   // series.hpp
  kElsewhere,   // series.hpp
};

// While it lasts, the thread that polls speaks for this one too.
class WaitingThread : public Link<> {
 public:
  explicit WaitingThread(Waiter& waiter) noexcept;
  WaitingThread(const WaitingThread&) = delete;
  WaitingThread& operator=(const WaitingThread&) = delete;
  ~WaitingThread() {
    if (linked()) unlink();
  }

  Waiter& waiter;
};

inline constinit List<WaitingThread> threads_in_waits;

// For a thread whose wait or test has found nothing. Gives the time by which to call again.
Nanoseconds attend_to_stall(Waiter& waiter, Nanoseconds time) noexcept;

// False if the packet makes no sense.
bool handle_stall(Vc& sender, const Header& header, const Terms& terms) noexcept;

// When to ask again after that long in vain: soon at first, and yet only some hundred times a day,
// since the questions lie unread at a process that computes.
constexpr Nanoseconds pause_after(Nanoseconds waited) noexcept {
  return std::max(std::min(waited / 2, 50 * kMillisecond), waited / 32);
}

// False for a process that has failed or left, or has not been introduced.
bool is_within_call(const Vc& peer) noexcept;

// Sends a packet behind all that was sent before, or else drops it. One that had to wait for room
// would pile up at a process that is outside MPI, and could keep this one from ending.
void send_or_drop(Vc& peer, const Header& header, const Terms& terms) noexcept;

}  // namespace tern::ch3
