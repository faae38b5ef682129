#include "mpid/nemesis/channel_memory.hpp"

#include "mpid/nemesis/fastbox.hpp"
#include "util/error.hpp"

namespace tern::nemesis {
namespace {

Mapping map_channel(const Segment& segment, std::uint64_t offset) {
  grow(segment.memory().file(), offset + segment.layout().channel_size);
  return {segment.memory().file(), offset, segment.layout().channel_size};
}

}  // namespace

ChannelMemory::ChannelMemory(const Segment& segment, int channel)
    : segment_(segment),
      offset_(channel == 0 ? layout().first_channel_at
                           : layout().mapped_size + (channel - 1) * layout().channel_size),
      mapping_(channel == 0 ? Mapping() : map_channel(segment, offset_)),
      base_(channel == 0 ? segment.memory().base() + offset_ : mapping_.base()) {
  if (!commit({base_, layout().queues_at}) || !commit(queue_memory(segment.own_rank()))) {
    fail_system("get shared memory for the receive queue (TERN_QUEUE_SIZE)", MPI_ERR_NO_MEM);
  }
}

std::span<std::byte> ChannelMemory::queue_memory(int receiver) const noexcept {
  return {base_ + layout().queues_at + receiver * layout().queue_size, layout().queue_size};
}

Queue ChannelMemory::queue(int receiver) const noexcept {
  return {queue_memory(receiver).data(), layout().queue_capacity,
          static_cast<std::size_t>(segment_.rank_count())};
}

std::span<std::byte> ChannelMemory::ring(int receiver, std::size_t index) const noexcept {
  const std::size_t size = ring_footprint(ring_capacity());
  return {base_ + layout().rings_at + (std::size_t{layout().rings} * receiver + index) * size,
          size};
}

std::span<std::byte> ChannelMemory::own_copy_buffers() const noexcept {
  return {base_ + layout().pools_at + segment_.own_rank() * layout().pool_size, layout().pool_size};
}

PairLines& ChannelMemory::pair(int peer) const noexcept {
  const int own = segment_.own_rank();
  return reinterpret_cast<PairLines*>(
      base_ + layout().pairs_at)[pairs_among(std::max(own, peer)) + std::min(own, peer)];
}

bool ChannelMemory::commit_pair(int peer) const noexcept {
  return commit(std::as_writable_bytes(std::span(&pair(peer), 1)));
}

bool ChannelMemory::commit(std::span<std::byte> part) const noexcept {
  return allocate_pages(segment_.memory().file(), offset_ + (part.data() - base_), part.size());
}

}  // namespace tern::nemesis
