#include "mpid/memory/heap_pool.hpp"

#include <algorithm>

#include "mpid/nemesis/record.hpp"

namespace tern::ch3 {
namespace {

using nemesis::round_up;

Extent between(std::uint64_t start, std::uint64_t end) noexcept {
  return {start, end > start ? end - start : 0};
}

Extent overlap(Extent one, Extent other) noexcept {
  return between(std::max(one.offset, other.offset), std::min(one.end(), other.end()));
}

Extent hull(Extent one, Extent other) noexcept {
  if (one.size == 0 || other.size == 0) return one.size == 0 ? other : one;
  return between(std::min(one.offset, other.offset), std::max(one.end(), other.end()));
}

Extent whole_within(Extent extent, std::uint64_t unit) noexcept {
  return between(round_up(extent.offset, unit), extent.end() & ~(unit - 1));
}

Extent pages_under(Extent extent) noexcept {
  return between(extent.offset & ~(kPage - 1), round_up(extent.end(), kPage));
}

}  // namespace

std::optional<Extent> HeapPool::allocate(std::uint64_t size, std::uint64_t alignment) {
  auto found = best_fit(size, alignment);
  if (found == free_.end()) {
    const auto units = claim_units(size + (alignment > heap_.unit() ? alignment : 0));
    if (!units) return std::nullopt;
    found = merge(*units, {});
  }
  const Extent whole{found->first, found->second.size};
  const Extent used = found->second.used;
  const Extent block{round_up(whole.offset, alignment), size};
  erase(found);
  insert(between(whole.offset, block.offset), used);
  insert(between(block.end(), whole.end()), used);
  return block;
}

void HeapPool::release(Extent block) {
  merge(block, block);
  if (kept_ > allowance_) trim();
}

void HeapPool::trim() {
  while (!with_memory_.empty()) {
    const auto stretch = free_.find(*with_memory_.begin());
    const Extent whole{stretch->first, stretch->second.size};
    const Extent pages = overlap(pages_under(stretch->second.used), whole_within(whole, kPage));
    erase(stretch);
    if (pages.size != 0) heap_.discard_pages(pages);
    const Extent units = whole_within(whole, heap_.unit());
    if (units.size == 0) {
      insert(whole, {});
      continue;
    }
    heap_.release_units(units);
    claimed_ -= units.size;
    insert(between(whole.offset, units.offset), {});
    insert(between(units.end(), whole.end()), {});
  }
}

// Each run of units that goes in a core dump is a mapping of its own, so a pool of those claims
// more at once as it grows.
std::optional<Extent> HeapPool::claim_units(std::uint64_t size) noexcept {
  const std::uint64_t ample = std::min(claimed_ / 4, heap_.size() / 256);
  std::optional<Extent> units;
  if (kind_ == MemoryKind::alloc_mem && ample > size) units = heap_.claim(ample, kind_);
  if (!units) units = heap_.claim(size, kind_);
  if (units) claimed_ += units->size;
  return units;
}

HeapPool::Stretches::iterator HeapPool::best_fit(std::uint64_t size, std::uint64_t alignment) {
  auto fit = by_size_.lower_bound({size, 0});
  if (fit != by_size_.end() && round_up(fit->second, alignment) - fit->second + size > fit->first) {
    fit = by_size_.lower_bound({size + alignment - kLine, 0});
  }
  return fit != by_size_.end() ? free_.find(fit->second) : free_.end();
}

HeapPool::Stretches::iterator HeapPool::merge(Extent extent, Extent used) {
  const auto absorb = [&](Stretches::iterator neighbour) {
    extent = hull(extent, {neighbour->first, neighbour->second.size});
    used = hull(used, neighbour->second.used);
    erase(neighbour);
  };
  if (const auto next = free_.find(extent.end()); next != free_.end()) absorb(next);
  if (auto before = free_.lower_bound(extent.offset); before != free_.begin()) {
    --before;
    if (before->first + before->second.size == extent.offset) absorb(before);
  }
  insert(extent, used);
  return free_.find(extent.offset);
}

void HeapPool::insert(Extent extent, Extent used) {
  if (extent.size == 0) return;
  used = overlap(used, extent);
  free_.emplace(extent.offset, Stretch{extent.size, used});
  by_size_.emplace(extent.size, extent.offset);
  if (used.size != 0) with_memory_.insert(extent.offset);
  kept_ += used.size;
}

void HeapPool::erase(Stretches::iterator stretch) noexcept {
  by_size_.erase({stretch->second.size, stretch->first});
  with_memory_.erase(stretch->first);
  kept_ -= stretch->second.used.size;
  free_.erase(stretch);
}

}  // namespace tern::ch3
