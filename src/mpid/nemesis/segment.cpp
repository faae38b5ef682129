#include "mpid/nemesis/segment.hpp"

#include "mpid/nemesis/fastbox.hpp"
#include "util/error.hpp"

namespace tern::nemesis {

Segment::Segment(Descriptor file, int rank_count, int own_rank)
    : rank_count_(rank_count),
      own_rank_(own_rank),
      layout_(agree_on_layout(file.get(), rank_count)),
      memory_(std::move(file), layout_.size) {
  std::byte* const own_queue = memory_.base() + layout_.queues_at + own_rank * layout_.queue_size;
  if (!memory_.commit({memory_.base(), layout_.queues_at}) ||
      !memory_.commit({own_queue, layout_.queue_size})) {
    fail_system("get shared memory for the receive queue (TERN_QUEUE_SIZE)", MPI_ERR_NO_MEM);
  }
}

Queue Segment::queue(int rank) const noexcept {
  return {memory_.base() + layout_.queues_at + rank * layout_.queue_size, layout_.queue_capacity,
          static_cast<std::size_t>(rank_count_)};
}

std::span<std::byte> Segment::ring(int receiver, std::uint32_t index) const noexcept {
  const std::size_t size = ring_footprint(layout_.ring_capacity);
  return {memory_.base() + layout_.rings_at + size * layout_.rings * receiver + size * index, size};
}

std::span<std::byte> Segment::shuttles(int receiver, std::uint32_t index) const noexcept {
  if (index >= layout_.rings_with_shuttles) return {};
  const std::size_t size = layout_.shuttle_room;
  return {memory_.base() + layout_.shuttles_at +
              (layout_.rings_with_shuttles * receiver + index) * size,
          size};
}

std::span<std::byte> Segment::arena(int rank) const noexcept {
  return {memory_.base() + layout_.arenas_at + rank * layout_.arena_size, layout_.arena_size};
}

}  // namespace tern::nemesis
