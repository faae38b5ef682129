// The shared memory of one channel: every rank's ring table, queue, rings and copy buffers.
//
// Zeros are its initial state, so a sender may write before the receiver has opened the channel.
// Channels share nothing, so different threads may drive them at once.
#pragma once

#include "mpid/nemesis/queue.hpp"
#include "mpid/nemesis/segment.hpp"

namespace tern::nemesis {

// Which of a receiver's rings are in use.
struct alignas(kApart) RingTable {
  std::atomic<std::uint32_t> claimed;  // by senders
};
static_assert(sizeof(RingTable) == 128);

class ChannelMemory {
 public:
  // Maps a channel below segment.channels(), and commits this rank's queue. Throws MPI_ERR_NO_MEM.
  ChannelMemory(const Segment& segment, int channel);
  ChannelMemory(const ChannelMemory&) = delete;
  ChannelMemory& operator=(const ChannelMemory&) = delete;

  [[nodiscard]] const Segment& segment() const noexcept { return segment_; }
  [[nodiscard]] std::uint32_t rings_per_rank() const noexcept { return layout().rings; }
  [[nodiscard]] std::size_t ring_capacity() const noexcept { return layout().ring_capacity; }

  // There is none if there are no rings.
  [[nodiscard]] RingTable& ring_table(int receiver) const noexcept {
    return reinterpret_cast<RingTable*>(base_)[receiver];
  }
  [[nodiscard]] Queue queue(int receiver) const noexcept;
  [[nodiscard]] std::span<std::byte> ring(int receiver, std::uint32_t index) const noexcept;
  // Empty for all but a receiver's first few rings, which its busiest senders claim.
  [[nodiscard]] std::span<std::byte> copy_buffers(int receiver, std::uint32_t index) const noexcept;

  // As SharedMemory::commit, for a part of this channel.
  [[nodiscard]] bool commit(std::span<std::byte> part) const noexcept;

 private:
  [[nodiscard]] const SegmentLayout& layout() const noexcept { return segment_.layout(); }
  [[nodiscard]] std::span<std::byte> queue_memory(int receiver) const noexcept;

  const Segment& segment_;
  std::uint64_t offset_;  // in the memfd
  Mapping mapping_;       // empty for the first channel, which lies in the segment's
  std::byte* base_;
};

}  // namespace tern::nemesis
