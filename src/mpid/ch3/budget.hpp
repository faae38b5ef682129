// The budget for unexpected data, and how senders are held to it.
//
// A sender may send only as much eager data as its receiver has granted, each message with a
// charge for its envelope. It asks for more while it still has some, so a stream does not stall.
// A receiver that is over its budget refuses, and the sends that are then waiting go by
// rendezvous: they leave only an envelope there, and a later receive can still match them.
// The receiver keeps no account of its grants, so either side may forget the other at any time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tern::ch3 {

class Peer;

// What an Arrival takes beside its data, with the allocator's overhead and a share of the index.
constexpr std::int64_t kEnvelopeCharge = 192;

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

// What a peer may send before it has heard from this process: half at once and half in reserve.
Allowance first_allowance(bool own_job) noexcept;

// Whether an eager message may go to that peer now. If not, an answer is awaited.
bool may_send_eagerly(Peer& peer) noexcept;

// Whether this process is over its budget and holds messages from that peer. One whose messages are
// all being received is not made to suffer for the others.
bool overfills_budget(const Peer& peer) noexcept;

// How much more eager data that peer may send; zero is a refusal.
std::int64_t grant_for(Peer& peer) noexcept;

void handle_grant(Peer& peer, std::uint64_t bytes) noexcept;

}  // namespace tern::ch3
