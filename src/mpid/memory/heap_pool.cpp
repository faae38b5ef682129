#include "mpid/memory/heap_pool.hpp"

#include <algorithm>

namespace tern::ch3 {

using nemesis::round_up;

std::optional<HeapPool::Grant> HeapPool::allocate(std::uint64_t size, std::uint64_t alignment) {
  auto found = best_fit(size, alignment);
  if (found == free_.end()) {
    const auto units = claim_units(size + (alignment > heap_.unit() ? alignment : 0));
    if (!units) return std::nullopt;
    found = merge(*units, {});
  }
  return cut(found, {round_up(found->first, alignment), size});
}

bool HeapPool::allocate_at(Extent block) {
  auto found = free_.find(block.offset);
  const std::uint64_t end = block.offset + (found != free_.end() ? found->second.size : 0);
  if (end < block.end()) {
    const auto units = end % heap_.unit() == 0 ? claim_units(block.end() - end, end) : std::nullopt;
    if (!units) return false;
    found = merge(*units, {});
  }
  cut(found, block);
  return true;
}

HeapPool::Grant HeapPool::cut(Stretches::iterator stretch, Extent block) {
  const Extent whole{stretch->first, stretch->second.size};
  const Extent used = stretch->second.used;
  erase(stretch);
  insert(between(whole.offset, block.offset), used);
  insert(between(block.end(), whole.end()), used);
  return {block, overlap(used, block)};
}

void HeapPool::release(Extent block) {
  merge(block, block);
  if (kept_ > allowance_) trim();
}

void HeapPool::discard(Extent block) { trim(merge(block, block)); }

void HeapPool::trim() {
  while (!with_memory_.empty()) trim(free_.find(*with_memory_.begin()));
}

void HeapPool::trim(Stretches::iterator stretch) {
  const Extent whole{stretch->first, stretch->second.size};
  const Extent pages = overlap(pages_under(stretch->second.used), whole_within(whole, kPage));
  erase(stretch);
  if (pages.size != 0) heap_.discard_pages(pages);
  const Extent units = whole_within(whole, heap_.unit());
  if (units.size == 0) return insert(whole, {});
  heap_.release_units(units);
  claimed_ -= units.size;
  mark(units, false);
  insert(between(whole.offset, units.offset), {});
  insert(between(units.end(), whole.end()), {});
}

bool HeapPool::owns(Extent extent) const noexcept {
  for (std::size_t unit = extent.offset / heap_.unit(); unit * heap_.unit() < extent.end();
       ++unit) {
    if (unit >= owned_.size() || !owned_[unit]) return false;
  }
  return true;
}

std::vector<Extent> HeapPool::units() const {
  std::vector<Extent> runs;
  for (std::size_t unit = 0; unit < owned_.size(); ++unit) {
    if (owned_[unit]) append_joined(runs, {unit * heap_.unit(), heap_.unit()});
  }
  return runs;
}

void HeapPool::mark(Extent units, bool owned) noexcept {
  std::fill_n(owned_.begin() + static_cast<std::ptrdiff_t>(units.offset / heap_.unit()),
              units.size / heap_.unit(), owned);
}

// Each run of units that goes in a core dump is a mapping of its own, so a pool of those claims
// more at once as it grows.
std::optional<Extent> HeapPool::claim_units(std::uint64_t size, std::optional<std::uint64_t> at) {
  owned_.resize(heap_.size() / heap_.unit());
  const std::uint64_t ample = std::min(claimed_ / 4, heap_.size() / 256);
  std::optional<Extent> units;
  if (is_programs_own(kind_) && ample > size) units = heap_.claim(ample, kind_, at);
  if (!units) units = heap_.claim(size, kind_, at);
  if (!units) return std::nullopt;
  claimed_ += units->size;
  mark(*units, true);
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

// The nodes come first, so that a shortage of memory loses the stretch and harms no other.
void HeapPool::insert(Extent extent, Extent used) {
  if (extent.size == 0) return;
  used = overlap(used, extent);
  Stretches stretch{{extent.offset, Stretch{extent.size, used}}};
  decltype(by_size_) size{{extent.size, extent.offset}};
  if (used.size != 0) with_memory_.insert(extent.offset);
  free_.merge(stretch);
  by_size_.merge(size);
  kept_ += used.size;
}

void HeapPool::erase(Stretches::iterator stretch) noexcept {
  by_size_.erase({stretch->second.size, stretch->first});
  with_memory_.erase(stretch->first);
  kept_ -= stretch->second.used.size;
  free_.erase(stretch);
}

}  // namespace tern::ch3
