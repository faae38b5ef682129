// Cuts blocks of one kind of memory out of the heap's units, for this process. Its records are
// private, so no stray store in the heap can harm them. Free stretches never adjoin, and those that
// may still have memory hold no more of it together than the pool's allowance.
#pragma once

#include <map>
#include <set>

#include "mpid/memory/shared_heap.hpp"

namespace tern::ch3 {

class HeapPool {
 public:
  // `allowance` is how much freed memory it may keep for reuse. The heap must be open.
  HeapPool(SharedHeap& heap, MemoryKind kind, std::uint64_t allowance) noexcept
      : heap_(heap), kind_(kind), allowance_(allowance) {}

  struct Grant {
    Extent block;
    Extent used;  // if the pool's blocks are whole pages, the rest of this one is zeros
  };
  // `size` is whole cache lines, and `alignment` from one line to kHeapAlignment. The block is not
  // committed. Nothing if the heap is full.
  std::optional<Grant> allocate(std::uint64_t size, std::uint64_t alignment);
  // The same for a block that starts where one of its blocks ends. False if the place is taken.
  bool allocate_at(Extent block);
  void release(Extent block);
  // Likewise, but its memory is not kept.
  void discard(Extent block);

  // Gives all freed pages back to the system, and all free units to the host.
  void trim();

  [[nodiscard]] std::uint64_t kept() const noexcept { return kept_; }
  // Whether all of it lies in this pool's units.
  [[nodiscard]] bool owns(Extent extent) const noexcept;
  // In ascending runs.
  [[nodiscard]] std::vector<Extent> units() const;

 private:
  struct Stretch {
    std::uint64_t size;
    Extent used;  // covers all in it that has been freed since the last trim
  };
  using Stretches = std::map<std::uint64_t, Stretch>;  // by offset

  std::optional<Extent> claim_units(std::uint64_t size, std::optional<std::uint64_t> at = {});
  Grant cut(Stretches::iterator stretch, Extent block);
  void mark(Extent units, bool owned) noexcept;
  void trim(Stretches::iterator stretch);
  Stretches::iterator best_fit(std::uint64_t size, std::uint64_t alignment);
  // Joins it to its neighbours.
  Stretches::iterator merge(Extent extent, Extent used);
  // Does nothing for an empty one.
  void insert(Extent extent, Extent used);
  void erase(Stretches::iterator stretch) noexcept;

  SharedHeap& heap_;
  MemoryKind kind_;
  std::uint64_t allowance_;
  std::uint64_t claimed_ = 0;  // the bytes of its units
  std::vector<bool> owned_;    // by unit
  Stretches free_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> by_size_;  // size and offset
  std::set<std::uint64_t> with_memory_;                        // offsets
  std::uint64_t kept_ = 0;                                     // the sum of their `used`
};

}  // namespace tern::ch3
