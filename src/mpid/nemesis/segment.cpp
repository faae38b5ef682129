#include "mpid/nemesis/segment.hpp"

#include "util/error.hpp"

namespace tern::nemesis {

Segment::Segment(Descriptor file, int rank_count, int own_rank)
    : rank_count_(rank_count),
      own_rank_(own_rank),
      layout_(agree_on_layout(file.get(), rank_count)),
      memory_(std::move(file), layout_.mapped_size) {
  if (!memory_.commit({memory_.base(), layout_.first_channel_at})) {
    fail_system("get shared memory for the state of this host's ranks", MPI_ERR_NO_MEM);
  }
}

std::span<std::byte> Segment::arena(int rank) const noexcept {
  return {memory_.base() + layout_.arenas_at + rank * layout_.arena_size, layout_.arena_size};
}

void Segment::count_as_resting(int rank) const noexcept {
  ++host().resting;
  host().cpu_loads.move(state(rank).counted_on, CpuLoads::kNowhere);
}

void Segment::count_as_awake(int rank) const noexcept {
  --host().resting;
  host().cpu_loads.move(state(rank).counted_on, state(rank).cpu_plus_one - 1);
}

}  // namespace tern::nemesis
