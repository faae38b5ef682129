#include "mpid/nemesis/segment_layout.hpp"

#include <fcntl.h>
#include <sys/utsname.h>

#include <algorithm>

#include "mpid/nemesis/fastbox.hpp"
#include "mpid/nemesis/heap_state.hpp"
#include "mpid/nemesis/host_state.hpp"
#include "mpid/nemesis/lending_state.hpp"
#include "mpid/nemesis/queue.hpp"
#include "mpid/nemesis/shared_memory.hpp"
#include "mpid/nemesis/ticket.hpp"
#include "util/error.hpp"
#include "util/memory_limits.hpp"
#include "util/settings.hpp"

namespace tern::nemesis {
namespace {

using Plan = SegmentLayout::Plan;

constexpr std::uint64_t kLayoutVersion = 7;
constexpr std::size_t kMostStocks = 3;
constexpr std::size_t kFewestCopyBuffers = 4;
constexpr std::uint64_t kLeastQueueShift = 12;
constexpr std::uint64_t kMostArenaPages = (std::size_t{8} << 20) / kPage;
constexpr std::uint64_t kArenaPagesOfOneCollectiveSegment = (std::size_t{512} << 10) / kPage;
constexpr std::uint64_t kLeastDefaultHeap = std::uint64_t{256} << 20;
constexpr std::uint64_t kMostDefaultHeapPerRank = std::uint64_t{4} << 30;
constexpr std::uint64_t kMostHeap = std::uint64_t{1} << 44;
constexpr std::uint64_t kMostBeyondHeap = std::uint64_t{1} << 46;

// The arenas and the default heap are sized to the room there is, but not below a useful size.
Plan plan_asked_for(int rank_count, std::uint64_t room) {
  Plan plan{};
  plan.rings = std::min<std::int64_t>(settings().rings, rank_count - 1);
  plan.queue_shift = std::countr_zero(std::bit_ceil<std::size_t>(settings().queue_size));
  plan.arena_pages =
      std::clamp(room / 8 / rank_count / kPage, kArenaPagesOfOneCollectiveSegment, kMostArenaPages);
  const std::uint64_t beyond = std::min(file_size_limit(), kMostBeyondHeap);
  plan.beyond_shift = std::countr_zero(std::bit_ceil(std::max(beyond / UnitTable::kUnits, kPage)));

  std::uint64_t heap = settings().heap_size;
  if (heap == 0) {
    const std::uint64_t spare = room - std::min(room, SegmentLayout(plan, rank_count).size);
    heap = std::clamp(spare / 4, kLeastDefaultHeap,
                      std::min(kMostDefaultHeapPerRank * rank_count, kMostHeap));
  }
  plan.heap_grains = heap / SegmentLayout::kHeapGrain;
  return plan;
}

// One step towards the least segment, giving up first what costs least speed. False at the end.
bool shrink_segment(Plan& plan) {
  if (plan.arena_pages > kArenaPagesOfOneCollectiveSegment) {
    plan.arena_pages = kArenaPagesOfOneCollectiveSegment;
  } else if (plan.rings > 0) {
    --plan.rings;
  } else if (plan.arena_pages > 0) {
    plan.arena_pages = 0;
  } else if (plan.queue_shift > kLeastQueueShift) {
    --plan.queue_shift;
  } else {
    return false;
  }
  return true;
}

// More copy buffers, and then further channels, may each have a share of the room that nothing else
// has asked for. Under a cap they would be lost to windows even if they were never used, so there
// they come only to a user who asks for channels.
void add_extras(Plan& plan, int rank_count, std::uint64_t room) {
  if (settings().shm_limit != 0 && !setting_is_given("channels")) return;
  const SegmentLayout plain(plan, rank_count);
  const std::uint64_t share = (room - plain.size - plain.heap_size) / 8;
  plan.ample_copy_buffers = 1;
  if (SegmentLayout(plan, rank_count).size - plain.size > share) plan.ample_copy_buffers = 0;
  plan.further_channels = std::min<std::uint64_t>(
      settings().channels - 1, share / SegmentLayout(plan, rank_count).channel_size);
}

struct Fit {
  Plan plan;
  std::string warning;  // empty if all that was asked for fits
};

Fit fit_to_limits(int rank_count) {
  const MemoryLimit limit = tightest(shared_memory_limits());
  Plan plan = plan_asked_for(rank_count, limit.room);
  const SegmentLayout asked(plan, rank_count);
  if (asked.size + asked.heap_size <= limit.room) {
    add_extras(plan, rank_count, limit.room);
    return {plan, ""};
  }

  // The program needs memory too, so the segment takes half the room at most, and the heap half of
  // what remains.
  while (SegmentLayout(plan, rank_count).size > limit.room / 2 && shrink_segment(plan)) {
  }
  const std::uint64_t segment = SegmentLayout(plan, rank_count).size;
  utsname system{};
  uname(&system);
  const std::string facts = fmt::format(
      "shared memory on {} does not fit: a segment of {} and a heap of {} are asked for, but {} "
      "leaves room for {}",
      system.nodename, size_text(asked.size), size_text(asked.heap_size), limit.source,
      size_text(limit.room));
  if (segment > limit.room) {
    fail(MPI_ERR_NO_MEM,
         "{}, and the least segment is {}, whatever TERN_RINGS, TERN_QUEUE_SIZE and TERN_HEAP_SIZE "
         "say; raise the limit or run fewer ranks there",
         facts, size_text(segment));
  }
  const std::uint64_t heap = std::min(asked.heap_size, (limit.room - segment) / 2);
  plan.heap_grains = heap / SegmentLayout::kHeapGrain;
  const std::string sizes = fmt::format("a segment of {} and a heap of {}", size_text(segment),
                                        size_text(plan.heap_grains * SegmentLayout::kHeapGrain));
  const char* const knobs = segment == asked.size
                                ? "TERN_HEAP_SIZE"
                                : "TERN_HEAP_SIZE, TERN_RINGS, TERN_RING_SIZE or TERN_QUEUE_SIZE";
  if (settings().shm_strict) {
    fail(MPI_ERR_NO_MEM, "{}; raise the limit, lower {}, or unset TERN_SHM_STRICT to go on with {}",
         facts, knobs, sizes);
  }
  return {plan, fmt::format("{}; using {}. Lower {}, or raise the limit", facts, sizes, knobs)};
}

void check_same_settings(HostState& host, int rank_count) {
  const std::uint64_t nodes =
      std::hash<std::string>()(settings().nolocal ? "" : settings().virtual_nodes);
  const Plan asked = plan_asked_for(rank_count, 0);
  const std::uint64_t own = nodes << 32 | kLayoutVersion << 24 | asked.rings << 16 |
                            std::countr_zero(ring_capacity_for(rank_count)) << 8 |
                            asked.queue_shift;
  std::uint64_t agreed = 0;
  if (!host.layout.compare_exchange_strong(agreed, own) && agreed != own) {
    fail(MPI_ERR_OTHER,
         "the ranks on this host lay out shared memory differently; give them the same version of "
         "Tern and the same TERN_RINGS, TERN_RING_SIZE, TERN_QUEUE_SIZE, TERN_NOLOCAL and "
         "TERN_VIRTUAL_NODES");
  }
}

}  // namespace

std::size_t ring_capacity_for(int rank_count) {
  if (const std::size_t asked = settings().ring_size; asked != 0) {
    return std::bit_ceil(std::max(asked, kPage));
  }
  // In a ring longer than a core's own cache, lines pass through the shared cache, which is quicker
  // than taking them from the other core. A rank's rings together stay near a mebibyte.
  if (rank_count <= 2) return kLongPipeline;
  if (rank_count <= 4) return std::size_t{512} << 10;
  if (rank_count <= 8) return std::size_t{128} << 10;
  return std::size_t{rank_count <= 32 ? 64U : 32U} << 10;
}

SegmentLayout::SegmentLayout(const Plan& plan, int rank_count)
    : rings(plan.rings),

      ring_capacity(ring_capacity_for(rank_count)),
      stocks(std::min<std::size_t>(rings, kMostStocks)),
      stock_size(std::max(ring_capacity, plan.ample_copy_buffers != 0
                                             ? kLongPipeline
                                             : kFewestCopyBuffers * kLongestFragment)),
      one_way_buffers(plan.ample_copy_buffers != 0 && rings != 0 &&
                              ring_capacity / kFragmentsPerLap < kLongestFragment
                          ? kLongPipeline / kLongestFragment
                          : 0),
      pool_size(stocks * stock_size + one_way_buffers * kLongestFragment),
      queue_capacity(std::size_t{1} << plan.queue_shift),
      arena_size(plan.arena_pages * kPage),
      queue_size(Queue::footprint(queue_capacity, rank_count)),
      queues_at(rings != 0 ? round_up(rank_count * sizeof(RingTable), kPage) : 0),
      rings_at(queues_at + rank_count * queue_size),
      pools_at(rings_at + ring_footprint(ring_capacity) * rings * rank_count),
      tickets_at(pools_at + pool_size * rank_count),
      pairs_at(tickets_at +
               (arena_size != 0 ? kTicketsPerRank * sizeof(TicketWord) * rank_count : 0)),
      channel_size(pairs_at +
                   (rings != 0 ? round_up(pairs_among(rank_count) * sizeof(PairLines), kPage) : 0)),
      channels(1 + static_cast<int>(plan.further_channels)),
      first_channel_at(round_up(sizeof(HostState) + rank_count * sizeof(RankState), kPage)),
      arenas_at(first_channel_at + channel_size),
      heap_state_at(arenas_at + rank_count * arena_size),
      mapped_size(heap_state_at + round_up(sizeof(HeapState), kPage)),
      size(mapped_size + plan.further_channels * channel_size),
      heap_size(plan.heap_grains * kHeapGrain),
      beyond_shift(plan.beyond_shift) {}

SegmentLayout agree_on_layout(int file, int rank_count) {
  if (fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0) fail_system("seal shared memory");
  grow(file, sizeof(HostState));
  const Mapping head(file, 0, sizeof(HostState));
  HostState& host = *reinterpret_cast<HostState*>(head.base());
  check_same_settings(host, rank_count);
  if (std::uint64_t none = 0; host.plan == none) {
    const Fit fit = fit_to_limits(rank_count);
    if (host.plan.compare_exchange_strong(none, std::bit_cast<std::uint64_t>(fit.plan)) &&
        !fit.warning.empty()) {
      warn("{}", fit.warning);
    }
  }
  return {std::bit_cast<Plan>(host.plan.load()), rank_count};
}

}  // namespace tern::nemesis
