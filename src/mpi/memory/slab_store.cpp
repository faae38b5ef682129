#include "mpi/memory/slab_store.hpp"

#include <algorithm>

#include "mpid/memory/heap_pool.hpp"
#include "mpid/nemesis/heap_state.hpp"
#include "util/error.hpp"
#include "util/memory_limits.hpp"
#include "util/settings.hpp"

namespace tern::mpi {
namespace {

using ch3::Extent;
using ch3::MemoryKind;

constexpr std::size_t kMostCached = 8;
constexpr std::uint64_t kCachedBytesPerRank = std::uint64_t{8} << 20;
constexpr std::uint64_t kFreedSlabBytesKept = std::uint64_t{1} << 20;
// A slab above this share of the heap has its own mapping, and leaves the heap to small ones.
constexpr std::uint64_t kSlabsPerHeap = 16;

struct Cached {
  SlabShape shape;
  Extent place;
};

struct Store {
  ch3::HeapPool& pool_of(MemoryKind kind) noexcept {
    return kind == MemoryKind::win_allocate ? allocated : shared;
  }

  ch3::HeapPool allocated{ch3::shared_heap(), MemoryKind::win_allocate,
                          ch3::shared_heap().cache_allowance(kFreedSlabBytesKept)};
  ch3::HeapPool shared{ch3::shared_heap(), MemoryKind::win_allocate_shared,
                       ch3::shared_heap().cache_allowance(kFreedSlabBytesKept)};
  std::vector<Cached> cache;  // oldest first
};

// Never destroyed: exit handlers may free windows.
Store& store() {
  static Store& one = *new Store;
  return one;
}

void give_back(const SlabShape& shape, Extent place) {
  if (place.offset < ch3::shared_heap().size()) {
    store().pool_of(shape.kind).release(place);
  } else {
    ch3::shared_heap().discard_pages(place);
    ch3::shared_heap().release_units(place);
  }
  ch3::shared_heap().refund(shape.size);
}

// False if the cache was empty.
bool evict_oldest() {
  std::vector<Cached>& cache = store().cache;
  if (cache.empty()) return false;
  ch3::shared_heap().state().cached -= cache.front().place.size;
  give_back(cache.front().shape, cache.front().place);
  cache.erase(cache.begin());
  return true;
}

// The bound on bytes is the host's, since any rank may be the first of some window.
bool make_room_in_cache(std::uint64_t size) {
  const std::uint64_t bound =
      ch3::shared_heap().cache_allowance(kCachedBytesPerRank) * ch3::shared_heap().rank_count();
  if (size > bound) return false;
  if (store().cache.size() == kMostCached) evict_oldest();
  std::atomic<std::uint64_t>& cached = ch3::shared_heap().state().cached;
  while ((cached += size) > bound) {
    cached -= size;
    if (!evict_oldest()) return false;
  }
  return true;
}

std::optional<Extent> place_in_heap(const SlabShape& shape) {
  if (!shape.may_use_heap || shape.alignment > ch3::kHeapAlignment) return std::nullopt;
  const auto grant = store().pool_of(shape.kind).allocate(shape.size, shape.alignment);
  if (!grant) return std::nullopt;
  // Pages left from earlier slabs may lie on the wrong NUMA node.
  if (shape.paged) ch3::shared_heap().discard_pages(grant->block);
  return grant->block;
}

Extent find_place(const SlabShape& shape) {
  if (shape.size <= ch3::shared_heap().size() / kSlabsPerHeap) {
    if (const auto place = place_in_heap(shape)) return *place;
  }
  try {
    return ch3::shared_heap().claim_beyond(nemesis::round_up(shape.size, kPage));
  } catch (const Error&) {
    if (const auto place = place_in_heap(shape)) return *place;
    throw;
  }
}

}  // namespace

void charge_or_fail(std::uint64_t bytes) {
  if (ch3::shared_heap().charge(bytes)) return;
  fail(MPI_ERR_NO_MEM,
       "the job would pass its cap of {}; ask for less, free other windows, or raise "
       "TERN_SHM_LIMIT",
       size_text(settings().shm_limit));
}

SlabLease::SlabLease(SlabShape shape) : shape_(std::move(shape)) {
  if (take_from_cache()) return;
  try {
    take_new();
  } catch (const Error&) {
    promise_.reset();
    while (evict_oldest()) {
    }
    store().allocated.trim();
    store().shared.trim();
    take_new();
  }
}

SlabLease::~SlabLease() {
  if (committed_ && shape_.paged && place_.offset < ch3::shared_heap().size() &&
      make_room_in_cache(place_.size)) {
    store().cache.push_back({std::move(shape_), place_});
  } else {
    give_back(shape_, place_);
  }
}

void SlabLease::hand_over_parts() noexcept {
  if (!promise_) return;
  for (const SlabShape::Part& part : shape_.parts) promise_->hand_over(part.size);
}

void SlabLease::set_committed() noexcept {
  committed_ = true;
  promise_.reset();
}

bool SlabLease::take_from_cache() {
  std::vector<Cached>& cache = store().cache;
  const auto found = std::ranges::find(cache, shape_, &Cached::shape);
  if (found == cache.end()) return false;
  place_ = found->place;
  committed_ = true;
  ch3::shared_heap().state().cached -= place_.size;
  cache.erase(found);
  return true;
}

void SlabLease::take_new() {
  promise_.emplace(shape_.size);
  charge_or_fail(shape_.size);
  try {
    place_ = find_place(shape_);
  } catch (...) {
    ch3::shared_heap().refund(shape_.size);
    throw;
  }
}

}  // namespace tern::mpi
