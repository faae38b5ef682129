// The accounts of flow control, which vci/flow_control.hpp explains.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "mpid/ch3/core/tuning.hpp"

namespace tern::ch3 {

// malloc's header, and the mean of its rounding.
constexpr std::int64_t kAllocatorOverhead = 16;
// What an UnexpectedMessage takes beside its data. A queue's index is charged while there is one.
constexpr std::int64_t kEnvelopeCharge = 128 + kAllocatorOverhead;

constexpr std::int64_t kSmallestGrant = 32 << 10;

constexpr std::int64_t charge_for(std::size_t bytes) noexcept {
  return kEnvelopeCharge + static_cast<std::int64_t>(bytes);
}

// The sender's side: the bytes of eager data that one receiver has granted.
struct Credits {
  enum class Asking : std::uint8_t { no, due, sent };

  // A message may go if anything is left, whatever its size.
  [[nodiscard]] bool any() const noexcept { return left > 0; }

  // The same, but takes up the reserve at need. If there is none, an answer is awaited.
  bool any_with_reserve() noexcept {
    if (any()) return true;
    // What the last message overdrew is forgiven, so that any grant lets the next one go.
    left = std::exchange(reserve, 0);
    if (asking == Asking::no) asking = Asking::due;
    return any();
  }

  std::int64_t left = 0;
  std::int64_t reserve = 0;  // to use while the answer is on its way
  Asking asking = Asking::no;
};

// The receiver's side: the memory that all channels together may give to unexpected messages.
// Every channel writes it, sequentially consistent, but seldom.
struct Budget {
  [[nodiscard]] std::int64_t limit() const noexcept { return tuning.unexpected_limit + growth; }

  const Tuning& tuning;
  std::atomic<std::int64_t> charge = 0;  // as far as the channels have reported it
  std::atomic<std::int64_t> growth = 0;  // beyond the setting; negative if memory ran out first
  std::atomic<std::int64_t> asking_senders = 0;  // those that have outgrown their first credits
};

// One channel's part of the budget.
class Account {
 public:
  explicit Account(Budget& budget) noexcept : budget(budget) {}

  // That of all channels, as far as the others have reported theirs.
  std::int64_t total_charge() noexcept {
    report_if_drifted();
    return budget.charge + charge - reported_;
  }
  // Small changes are not reported, so that channels write no common line for each message.
  void report_if_drifted() noexcept {
    if (std::abs(charge - reported_) >= kDrift) report();
  }
  void report() noexcept { budget.charge += charge - std::exchange(reported_, charge); }

  // Memory has run out: lowers the limit below the charge.
  void shrink_budget() noexcept {
    const std::int64_t growth = total_charge() - 1 - budget.tuning.unexpected_limit;
    if (growth < budget.growth) budget.growth = growth;
  }

  Budget& budget;
  std::int64_t charge = 0;
  std::int64_t held_messages = 0;  // RTSs that would have been eager but for the budget

 private:
  static constexpr std::int64_t kDrift = 256 << 10;

  std::int64_t reported_ = 0;
};

// The held messages of one sender.
struct HeldMessages {
  std::int64_t messages = 0;
  std::int64_t kept = 0;  // its unexpected eager messages, a number that has not changed `since`
  Nanoseconds since = 0;
};

}  // namespace tern::ch3
