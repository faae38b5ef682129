// The budget for unexpected data, and how senders are held to it.
//
// A sender may send only as much eager data as its receiver has granted, each message with a
// charge for its envelope. It asks for more while it still has some, so a stream does not stall.
// A receiver that is over its budget refuses, and the sends that are then waiting go by
// rendezvous: they leave only an envelope there, and a later receive can still match them.
// If it then cannot go on without them (deadlock.hpp), its budget grows or they fail (held.hpp).
// The receiver keeps no account of its grants, so either side may forget the other at any time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "util/clock.hpp"

namespace tern::ch3 {

class Vc;

// malloc's header, and the mean of its rounding.
constexpr std::int64_t kAllocatorOverhead = 16;
// What an UnexpectedMessage takes beside its data. A queue's index is charged while there is one.
constexpr std::int64_t kEnvelopeCharge = 128 + kAllocatorOverhead;

constexpr std::int64_t charge_for(std::size_t bytes) noexcept {
  return kEnvelopeCharge + static_cast<std::int64_t>(bytes);
}

// The sender's side.
struct Allowance {
  enum class Asking : std::uint8_t { no, due, sent };

  // A message may go if anything is left, whatever its size.
  [[nodiscard]] bool any() const noexcept { return left > 0; }

  std::int64_t left = 0;
  std::int64_t reserve = 0;  // to use while the answer is on its way
  Asking asking = Asking::no;
};

// The receiver's side.
struct Budget {
  std::int64_t charge = 0;
  std::int64_t growth = 0;        // beyond TERN_UNEXPECTED_LIMIT; negative if memory ran out first
  std::int64_t asking_peers = 0;  // those that have outgrown their first allowance
  std::int64_t held_offers = 0;
  Nanoseconds holding_since = 0;  // zero until a wait has noticed them, and after any is fetched
};

// The same for one sender.
struct Holding {
  std::int64_t offers = 0;
  std::int64_t kept = 0;  // its unexpected messages, a number that has not changed `since`
  Nanoseconds since = 0;
};

std::int64_t budget_limit() noexcept;

// Raises the limit to a multiple of the charge, unless the user's setting or a lack of memory
// forbids it. Without `to_the_brim`, it leaves the program as much memory as the messages take.
bool grow_budget(int factor, bool to_the_brim);

// Memory has run out: lowers the limit below the charge.
void shrink_budget() noexcept;

// What a peer may send before it has heard from this process: half at once and half in reserve.
Allowance first_allowance(bool own_job) noexcept;

// Whether an eager message may go to that peer now. If not, an answer is awaited.
bool may_send_eagerly(Vc& peer) noexcept;

// Whether this process is over its budget and holds messages from that peer. One whose messages are
// all being received is not made to suffer for the others.
bool overfills_budget(const Vc& peer) noexcept;

// How much more eager data that peer may send; zero is a refusal.
std::int64_t grant_for(Vc& peer) noexcept;

void handle_grant(Vc& peer, std::uint64_t bytes) noexcept;

}  // namespace tern::ch3
