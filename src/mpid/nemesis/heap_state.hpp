// What a host's ranks share about the file behind the segment: who has which stretch of the heap
// and of the space beyond it. Zeros are its initial state.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "mpid/nemesis/record.hpp"

namespace tern::nemesis {

// Shares out runs of equal units, without a lock. Each unit has a tag, which is zero while it is
// free. The rank that claims a unit writes its tag, and releases it.
class UnitTable {
 public:
  static constexpr std::size_t kUnits = 16384;

  // The first of the lowest `count` free units in a row among the first `usable`, from `first` on.
  std::optional<std::size_t> claim(std::size_t count, std::size_t usable, std::uint8_t tag,
                                   std::size_t first = 0) noexcept {
    for (std::size_t unit = first; unit < usable && count <= usable - first; ++unit) {
      if (tag_of(unit) != 0) {
        first = unit + 1;
      } else if (unit + 1 - first == count) {
        const std::size_t got = take(first, count, tag);
        if (got == count) return first;
        release(first, got);
        unit = first + got;
        first = unit + 1;
      }
    }
    return std::nullopt;
  }

  void release(std::size_t first, std::size_t count) noexcept {
    // Pairs with the acquire in take().
    while (count-- != 0) tags_[first + count].store(0, std::memory_order_release);
  }

  // Relaxed: a hint to claim(), and constant for whoever uses the unit's memory.
  [[nodiscard]] std::uint8_t tag_of(std::size_t unit) const noexcept {
    return tags_[unit].load(std::memory_order_relaxed);
  }

 private:
  // Stops at a unit that another rank has just taken, and says how many it got.
  std::size_t take(std::size_t first, std::size_t count, std::uint8_t tag) noexcept {
    std::size_t got = 0;
    // Pairs with the store in release(): the last owner has finished with the unit.
    for (std::uint8_t free = 0; got < count; ++got) {
      if (!tags_[first + got].compare_exchange_strong(free, tag, std::memory_order_acquire)) break;
    }
    return got;
  }

  std::array<std::atomic<std::uint8_t>, kUnits> tags_;
};

// Any rank writes these, sequentially consistent.
struct HeapState {
  std::atomic<std::uint64_t> extent;    // of the heap that lies within the file; it only grows
  std::atomic<std::uint64_t> charged;   // bytes handed out, counted only under TERN_SHM_LIMIT
  std::atomic<std::uint64_t> promised;  // bytes that passed the limits and are being committed
  std::atomic<std::uint64_t> cached;    // bytes of freed slabs that are kept for reuse
  alignas(kApart) UnitTable heap;
  UnitTable beyond;  // for slabs that have a mapping of their own
};
static_assert(sizeof(HeapState) == 128 + 2 * UnitTable::kUnits);

}  // namespace tern::nemesis
