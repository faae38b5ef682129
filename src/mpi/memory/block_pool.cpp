#include "mpi/memory/block_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "mpid/nemesis/record.hpp"
#include "util/memory_limits.hpp"

namespace tern::mpi {
namespace {

using ch3::Extent;
using nemesis::round_up;

// As much as glibc's malloc keeps, and likewise a block of half that goes straight back.
constexpr std::uint64_t kFreedBytesKept = std::uint64_t{64} << 20;
// A block that shrinks by less keeps its pages.
constexpr std::uint64_t kLeastDiscarded = 256 << 10;
constexpr int kFirstBucketBits = 6;

}  // namespace

BlockPool::BlockPool(ch3::SharedHeap& heap, ch3::MemoryKind kind, std::uint64_t grain)
    : allowance_(heap.cache_allowance(kFreedBytesKept)),
      buckets_(std::size_t{1} << kFirstBucketBits),
      bucket_shift_(64 - kFirstBucketBits),
      heap_(heap),
      pool_(heap, kind, allowance_),
      grain_(grain),
      must_commit_(overcommit_is_strict()) {}

BlockPool::Grant BlockPool::allocate(std::uint64_t size, std::uint64_t alignment) {
  if (in_child_ || size > heap_.size() || alignment > ch3::kHeapAlignment) return {};
  if (Block* const block = try_allocate(size, alignment)) return {block, {block->address, size}};
  if (count_ == buckets_.size()) widen_buckets();
  auto block = std::make_unique<Block>();

  const std::uint64_t capacity = capacity_for(size);
  // Only whole huge pages can be had.
  const auto grant =
      take_place(capacity, size >= 2 * ch3::kHeapAlignment ? ch3::kHeapAlignment
                                                           : std::max(alignment, grain_));
  if (!grant) return {};
  std::byte* const address = heap_.address_of(grant->block.offset, capacity);
  *block = {address, size, grant->block, list_for(size)};
  link(*block);
  ++count_;
  const Extent used = ch3::overlap(grant->used, {grant->block.offset, size});
  if (used.size == 0) return {block.release(), {}};
  return {block.release(), {address + (used.offset - grant->block.offset), used.size}};
}

std::optional<ch3::HeapPool::Grant> BlockPool::take_place(std::uint64_t capacity,
                                                          std::uint64_t alignment) {
  // Joined, the blocks of other sizes may serve, and spare this one its page faults.
  const bool would_overflow = listed_ + pool_.kept() + capacity > allowance_;
  if (would_overflow && capacity >= kPage && listed_ >= capacity) empty_lists();
  auto grant = pool_.allocate(capacity, alignment);
  if (!grant && listed_ != 0) {
    empty_lists();
    grant = pool_.allocate(capacity, alignment);
  }
  return grant && secure(grant->block) ? grant : std::nullopt;
}

BlockPool::Block** BlockPool::list_for(std::uint64_t size) noexcept {
  return size < allowance_ / 2 ? &lists_[class_of(size)] : nullptr;
}

std::uint64_t BlockPool::capacity_for(std::uint64_t size) noexcept {
  return round_up(size, std::max(grain_, list_for(size) != nullptr ? kLine << shift_of(size) : 0));
}

bool BlockPool::secure(Extent place) {
  if (heap_.charge(place.size)) {
    if (!must_commit_ || heap_.commit_pages(place, heap_.address_of(place.offset, place.size))) {
      return true;
    }
    heap_.refund(place.size);
  }
  pool_.discard(place);
  return false;
}

bool BlockPool::resize(Block& block, std::uint64_t size) {
  if (size <= block.place.size / 2) return false;
  if (size > block.place.size) {
    if (in_child_ || size > heap_.size()) return false;
    const Extent more{block.place.end(), capacity_for(size) - block.place.size};
    if (!pool_.allocate_at(more) || !secure(more)) return false;
    block.place.size += more.size;
    block.list = list_for(size);
  }
  if (size + kLeastDiscarded <= block.size) discard({block.address + size, block.size - size});
  block.size = size;
  return true;
}

void BlockPool::release(Block& block) {
  if (try_release(block)) return;
  if (in_child_) {
    discard({block.address, block.place.size});
    forget(block);
    return;
  }
  const bool may_be_kept = block.list != nullptr && allowance_ != 0;
  const Extent place = forget(block);
  heap_.refund(place.size);
  if (!may_be_kept) return pool_.discard(place);
  pool_.release(place);
  empty_lists();
}

void BlockPool::discard(std::span<std::byte> range) const noexcept {
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(range.data()) % kPage;
  if (range.size() < lead + kPage) return;
  range = range.subspan(lead, (range.size() - lead) / kPage * kPage);
  if (in_child_) {
    madvise(range.data(), range.size(), MADV_DONTNEED);
  } else if (must_commit_) {
    std::ranges::fill(range, std::byte{});  // the next touch of a hole could raise SIGBUS
  } else {
    heap_.discard_pages({*heap_.offset_of(range.data(), range.size()), range.size()});
  }
}

void BlockPool::set_keeping(bool keeping) {
  if (in_child_) return;
  allowance_ = keeping ? heap_.cache_allowance(kFreedBytesKept) : 0;
  if (keeping) return;
  empty_lists();
  pool_.trim();
}

bool BlockPool::owns(std::span<const std::byte> range) const noexcept {
  const std::optional<std::uint64_t> offset = heap_.offset_of(range.data(), range.size());
  return offset && pool_.owns({*offset, range.size()});
}

std::vector<Extent> BlockPool::live_pages() const {
  std::vector<Extent> blocks;
  for (const Block* block : buckets_) {
    for (; block != nullptr; block = block->next_in_bucket) {
      if (block->size != 0) blocks.push_back(ch3::pages_under({block->place.offset, block->size}));
    }
  }
  std::ranges::sort(blocks, {}, &Extent::offset);
  std::vector<Extent> runs;
  for (const Extent& pages : blocks) ch3::append_joined(runs, pages);
  return runs;
}

void BlockPool::leave_to_parent() noexcept {
  in_child_ = true;
  allowance_ = 0;
  lists_ = {};
}

void BlockPool::link(Block& block) noexcept {
  block.next_in_bucket = std::exchange(buckets_[bucket_of(block.address)], &block);
}

void BlockPool::widen_buckets() {
  const std::vector<Block*> old = std::exchange(buckets_, std::vector<Block*>(2 * count_));
  --bucket_shift_;
  for (Block* block : old) {
    while (block != nullptr) link(*std::exchange(block, block->next_in_bucket));
  }
}

Extent BlockPool::forget(Block& block) noexcept {
  Block** before = &buckets_[bucket_of(block.address)];
  while (*before != &block) before = &(*before)->next_in_bucket;
  *before = block.next_in_bucket;
  --count_;
  return std::unique_ptr<Block>(&block)->place;
}

// Under a cap the lists are empty, so there is nothing to refund.
void BlockPool::empty_lists() {
  for (Block*& list : lists_) {
    while (list != nullptr) {
      listed_ -= weight_of(*list);
      pool_.release(forget(*std::exchange(list, list->next_in_list)));
    }
  }
}

}  // namespace tern::mpi
