// The shared memory of one channel: every rank's ring table, queue, rings and copy buffers, and a
// few lines for each pair of ranks.
//
// Zeros are its initial state, so a sender may write before the receiver has opened the channel.
// Channels share nothing, so different threads may drive them at once.
#pragma once

#include <optional>

#include "mpid/nemesis/loan.hpp"
#include "mpid/nemesis/queue.hpp"
#include "mpid/nemesis/reply_slot.hpp"
#include "mpid/nemesis/segment.hpp"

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

class ChannelMemory {
 public:
  // Maps a channel below segment.channels(), and commits this rank's queue. Throws MPI_ERR_NO_MEM.
  ChannelMemory(const Segment& segment, int channel);
  ChannelMemory(const ChannelMemory&) = delete;
  ChannelMemory& operator=(const ChannelMemory&) = delete;

  [[nodiscard]] const Segment& segment() const noexcept { return segment_; }
  [[nodiscard]] std::byte* base() const noexcept { return base_; }
  [[nodiscard]] const SegmentLayout& layout() const noexcept { return segment_.layout(); }
  [[nodiscard]] int rings_per_rank() const noexcept { return static_cast<int>(layout().rings); }
  [[nodiscard]] std::size_t ring_capacity() const noexcept { return layout().ring_capacity; }

  // There is none if there are no rings.
  [[nodiscard]] RingTable& ring_table(int receiver) const noexcept {
    return reinterpret_cast<RingTable*>(base_)[receiver];
  }
  [[nodiscard]] RingTable& own_ring_table() const noexcept {
    return ring_table(segment_.own_rank());
  }
  [[nodiscard]] Queue queue(int receiver) const noexcept;
  [[nodiscard]] std::span<std::byte> ring(int receiver, std::size_t index) const noexcept;
  [[nodiscard]] std::span<std::byte> own_copy_buffers() const noexcept;

  // Of this rank's pair with another, if there are rings. Whichever of the two first takes a ring
  // or a copy buffer commits them, and until then they are not touched.
  [[nodiscard]] PairEnd& own_end(int peer) const noexcept {
    return pair(peer).ends[segment_.own_rank() > peer ? 1 : 0];
  }
  [[nodiscard]] PairEnd& other_end(int peer) const noexcept {
    return pair(peer).ends[segment_.own_rank() > peer ? 0 : 1];
  }
  [[nodiscard]] ReplyLines& reply_lines(int peer) const noexcept { return pair(peer).reply; }
  [[nodiscard]] bool commit_pair(int peer) const noexcept;

  // As SharedMemory::commit, for a part of this channel.
  [[nodiscard]] bool commit(std::span<std::byte> part) const noexcept;

 private:
  [[nodiscard]] std::span<std::byte> queue_memory(int receiver) const noexcept;
  [[nodiscard]] PairLines& pair(int peer) const noexcept;

  const Segment& segment_;
  std::uint64_t offset_;  // in the memfd
  Mapping mapping_;       // empty for the first channel, which lies in the segment's
  std::byte* base_;
};

}  // namespace tern::nemesis
