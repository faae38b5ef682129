// Where everything lies in a host's memfd: the segment with the first channel, the other channels,
// the shared heap, and the slabs that are too large for it. The first rank to start fits the sizes
// to the machine's limits, and the others take its word, so none waits for another.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tern::nemesis {

struct SegmentLayout {
  // The sizes that the limits can change. They fit one word, by which the ranks agree.
  struct Plan {
    std::uint64_t rings : 7;
    std::uint64_t queue_shift : 5;
    std::uint64_t further_channels : 4;
    std::uint64_t arena_pages : 12;
    std::uint64_t beyond_shift : 6;  // of the unit in which space beyond the heap is shared out
    std::uint64_t heap_grains : 29;
    std::uint64_t ample_copy_buffers : 1;
  };
  static_assert(sizeof(Plan) == 8);
  static constexpr std::size_t kHeapGrain = std::size_t{64} << 10;

  SegmentLayout(const Plan& plan, int rank_count);

  std::uint32_t rings;  // these nine are for each rank
  std::size_t ring_capacity;
  std::size_t stocks;  // of copy buffers
  std::size_t stock_size;
  std::size_t one_way_buffers;
  std::size_t pool_size;  // of all those
  std::size_t queue_capacity;
  std::size_t arena_size;
  std::size_t queue_size;

  // Within a channel, which starts with the ring tables.
  std::size_t queues_at;
  std::size_t rings_at;
  std::size_t pools_at;
  std::size_t tickets_at;
  std::size_t pairs_at;
  std::size_t channel_size;

  // Within the memfd.
  int channels;
  std::size_t first_channel_at;
  std::size_t arenas_at;
  std::size_t heap_state_at;
  std::size_t mapped_size;  // of the segment; the other channels follow
  std::size_t size;         // of the segment and all channels; the heap starts here
  std::size_t heap_size;
  int beyond_shift;
};

// The layout of the host's memfd, which this call decides if no other rank has. The rank that
// decides warns if it had to reduce a size. Throws if the least segment does not fit, if
// TERN_SHM_STRICT forbids reducing, or if the ranks' settings differ.
SegmentLayout agree_on_layout(int file, int rank_count);

// The capacity of the rings among that many ranks.
std::size_t ring_capacity_for(int rank_count);

}  // namespace tern::nemesis
