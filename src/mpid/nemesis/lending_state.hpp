// What a channel's memory says of who has which ring and copy buffer. Zeros are the initial state.
#pragma once

#include <array>
#include <optional>

#include "mpid/nemesis/loan.hpp"
#include "mpid/nemesis/reply_slot.hpp"

namespace tern::nemesis {

// Which of a receiver's rings are in use. Sequentially consistent, so a claim finds the ring as the
// receiver left it before releasing it.
class alignas(kApart) RingTable {
 public:
  [[nodiscard]] bool all_claimed(int rings) const noexcept {
    return std::countr_one(claimed_.load()) >= rings;
  }
  std::optional<std::uint32_t> claim(int rings) noexcept {
    for (std::uint64_t seen = claimed_; std::countr_one(seen) < rings;) {
      if (claimed_.compare_exchange_weak(seen, seen | (seen + 1))) return std::countr_one(seen);
    }
    return std::nullopt;
  }
  // The ring must be empty, as at the start.
  void release(std::size_t ring) noexcept { claimed_ &= ~(std::uint64_t{1} << ring); }

 private:
  std::atomic<std::uint64_t> claimed_;  // a bit for each: set by a sender, cleared by either end
};
static_assert(sizeof(RingTable) == 128);

// By one rank of a pair, but for the lender's part in a loan.
struct alignas(kApart) PairEnd {
  Loan ring;   // of one of the other's rings
  Loan stock;  // of those of the other's copy buffers that this end holds
  // Copy buffers given, less those got. The sum for both ends is the number in transit.
  std::atomic<std::int32_t> handed_over;
  std::atomic<std::uint32_t> returned;  // the other's one-way buffers that this end has read
};

// A rank that has lost a ring may not know it for any length of time, so all that it would still
// read or write lies here, and never passes to another pair.
struct PairLines {
  std::array<PairEnd, 2> ends;  // the lower rank's first
  ReplyLines reply;
};
static_assert(sizeof(PairLines) == 512);

constexpr std::size_t pairs_among(std::size_t ranks) { return ranks * (ranks - 1) / 2; }

}  // namespace tern::nemesis
