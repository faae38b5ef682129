#include "mpid/nemesis/segment.hpp"

#include <algorithm>

#include "mpid/nemesis/fastbox.hpp"
#include "util/error.hpp"
#include "util/settings.hpp"

namespace tern::nemesis {
namespace {

constexpr std::uint64_t kLayoutVersion = 1;
constexpr std::size_t kShuttlesPerRank = 3;

}  // namespace

std::size_t ring_capacity_for(int rank_count) {
  if (const std::size_t asked = settings().ring_size; asked != 0) {
    return std::bit_ceil(std::max(asked, kPage));
  }
  // Longer rings pipeline better; a rank's rings together stay near a mebibyte.
  if (rank_count <= 4) return std::size_t{256} << 10;
  return std::size_t{rank_count <= 8 ? 128U : 64U} << 10;
}

Segment::Layout::Layout(int rank_count)
    : rings(std::min<std::int64_t>(settings().rings, rank_count - 1)),
      ring_capacity(ring_capacity_for(rank_count)),
      queue_capacity(std::bit_ceil<std::size_t>(settings().queue_size)),
      queue_size(Queue::footprint(queue_capacity, rank_count)),
      queues_at(round_up(sizeof(HostState) + rank_count * sizeof(RankState), kPage)),
      rings_at(queues_at + rank_count * queue_size),
      shuttles_at(rings_at + ring_footprint(ring_capacity) * rings * rank_count),
      arenas_at(shuttles_at + ring_capacity * kShuttlesPerRank * rank_count),
      size(arenas_at + rank_count * kArenaSize) {}

Segment::Segment(Descriptor file, int rank_count, int own_rank)
    : rank_count_(rank_count),
      own_rank_(own_rank),
      layout_(rank_count),
      memory_(std::move(file), layout_.size) {
  std::byte* const own_queue = memory_.base() + layout_.queues_at + own_rank * layout_.queue_size;
  if (!memory_.commit({memory_.base(), layout_.queues_at}) ||
      !memory_.commit({own_queue, layout_.queue_size})) {
    fail_system("get shared memory for the receive queue (TERN_QUEUE_SIZE)", MPI_ERR_NO_MEM);
  }
  const std::uint64_t nodes =
      std::hash<std::string>()(settings().nolocal ? "" : settings().virtual_nodes);
  const std::uint64_t layout = nodes << 32 | kLayoutVersion << 24 | layout_.rings << 16 |
                               std::countr_zero(layout_.ring_capacity) << 8 |
                               std::countr_zero(layout_.queue_capacity);
  std::uint64_t agreed = 0;
  if (!host().layout.compare_exchange_strong(agreed, layout) && agreed != layout) {
    fail(MPI_ERR_OTHER,
         "the ranks on this host lay out shared memory differently; give them the same version of "
         "Tern and the same TERN_RINGS, TERN_RING_SIZE, TERN_QUEUE_SIZE, TERN_NOLOCAL and "
         "TERN_VIRTUAL_NODES");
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

std::span<std::byte> Segment::shuttle(int receiver, std::uint32_t index) const noexcept {
  if (index >= kShuttlesPerRank) return {};
  const std::size_t size = layout_.ring_capacity;
  return {memory_.base() + layout_.shuttles_at + (kShuttlesPerRank * receiver + index) * size,
          size};
}

std::span<std::byte> Segment::arena(int rank) const noexcept {
  return {memory_.base() + layout_.arenas_at + rank * kArenaSize, kArenaSize};
}

}  // namespace tern::nemesis
