// The shared memory of one channel: every rank's ring table, queue, rings, copy buffers and
// tickets, and a few lines for each pair of ranks.
//
// Zeros are its initial state, so a sender may write before the receiver has opened the channel.
// Channels share nothing, so different threads may drive them at once.
#pragma once

#include "mpid/nemesis/lending_state.hpp"
#include "mpid/nemesis/queue.hpp"
#include "mpid/nemesis/segment.hpp"
#include "mpid/nemesis/ticket.hpp"

namespace tern::nemesis {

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

  // The least segment does without them.
  [[nodiscard]] bool has_tickets() const noexcept {
    return layout().tickets_at != layout().pairs_at;
  }
  [[nodiscard]] TicketWord* tickets(int sender) const noexcept {
    return reinterpret_cast<TicketWord*>(base_ + layout().tickets_at) +
           std::size_t{kTicketsPerRank} * sender;
  }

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
