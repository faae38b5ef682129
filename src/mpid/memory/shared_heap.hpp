// The host's memfd behind the segment: the shared heap, which holds MPI_Alloc_mem memory, large
// blocks of -shared-malloc and all but large windows, and the space beyond it for slabs that have a
// mapping of their own.
//
// Each rank maps the heap once, at first use and at an address of its own, so ranks name places by
// their offset from its start. They claim whole units, and a unit that is free has no memory. Any
// channel may call offset_of, address_of and kind_of. Once the heap is mapped, any thread may call
// all but open(), with no lock.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>

#include "mpid/memory/extent.hpp"
#include "mpid/memory/memory_kind.hpp"
#include "mpid/nemesis/segment.hpp"

namespace tern::nemesis {
struct HeapState;
}

namespace tern::ch3 {

// The heap's start is aligned to this in every process.
constexpr std::size_t kHeapAlignment = std::size_t{2} << 20;

// One range that covers all the memory that MPI has given out, so that a send can pass over the
// rest with one comparison.
class GivenRange {
 public:
  [[nodiscard]] bool may_hold(const void* address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(address) - start_ < length_;
  }
  void widen(std::span<const std::byte> memory) noexcept;

 private:
  std::uintptr_t start_ = 0;
  std::size_t length_ = 0;
};

class SharedHeap {
 public:
  explicit SharedHeap(const nemesis::Segment& segment) noexcept : segment_(segment) {}

  // Maps the heap at the first call. False if there is none, or no room for it in this process.
  bool open() noexcept;
  // The same for memory that is to count as the system's, which leaves `given` as it is. Gives the
  // mapping, or nothing.
  std::span<std::byte> open_for_malloc() noexcept;
  [[nodiscard]] std::uint64_t size() const noexcept { return segment_.layout().heap_size; }
  [[nodiscard]] std::uint64_t unit() const noexcept { return std::uint64_t{1} << unit_shift_; }
  [[nodiscard]] int rank_count() const noexcept { return segment_.rank_count(); }
  // How much freed memory a rank may keep for reuse: `wish`, or less if memory is tight.
  [[nodiscard]] std::uint64_t cache_allowance(std::uint64_t wish) const noexcept;
  // Throws MPI_ERR_NO_MEM if it cannot be backed, at the first call.
  nemesis::HeapState& state();

  // Nothing unless all of the range lies in the heap, where the ranks of this node can reach it.
  [[nodiscard]] std::optional<std::uint64_t> offset_of(const void* address,
                                                       std::size_t length) const noexcept;
  // Null if the range is not in the heap, or if this process has no room to map the heap. The
  // latter is no error: the data must then take another path.
  std::byte* address_of(std::uint64_t offset, std::size_t length) noexcept;
  // Nothing for an address outside the heap.
  [[nodiscard]] std::optional<MemoryKind> kind_of(const void* address) const noexcept;

  // Whole units that hold `size` bytes, anywhere or from `at`. The heap must be open. Nothing if it
  // is full. Those for the program's own blocks are in this process's core dump.
  std::optional<Extent> claim(std::uint64_t size, MemoryKind kind,
                              std::optional<std::uint64_t> at = {}) noexcept;
  // The same beyond the heap. Throws MPI_ERR_NO_MEM.
  Extent claim_beyond(std::uint64_t size);
  // Gives up whole units of either, which have been discarded.
  void release_units(Extent units) noexcept;
  // Throws MPI_ERR_NO_MEM.
  [[nodiscard]] nemesis::Mapping map(Extent extent, std::size_t alignment) const;

  // Backs the pages of an extent, mapped at `address`, from the caller's NUMA node. False if there
  // is no memory; but a cgroup's limit kills instead, so ask require_room() first.
  bool commit_pages(Extent extent, std::byte* address) const noexcept;
  // Gives the memory of whole pages back to the system. They then read as zeros.
  void discard_pages(Extent pages) const noexcept;
  // For heap that another process may have discarded since this one used it; the content is kept.
  // libfabric caches registrations by address, and learns of new pages only by this process's
  // munmap and madvise. A network card would otherwise go on using the old ones.
  void forget_pages(Extent extent) const noexcept;

  // Counts bytes against TERN_SHM_LIMIT. False, and nothing is counted, if they would pass it.
  bool charge(std::uint64_t bytes) noexcept;
  void refund(std::uint64_t bytes) noexcept;

  // The parts that have memory of some ascending runs of pages, in pieces of a few mebibytes. The
  // rest reads as zeros, but reading it would give it memory.
  [[nodiscard]] std::vector<Extent> touched_parts(std::span<const Extent> runs) const;
  // For the child of a fork. The first puts private zeros in place of whole pages of the heap, and
  // the second copies the heap's content there. Both throw MPI_ERR_NO_MEM.
  void make_private(Extent pages);
  void fill_private(Extent pages) const;

  GivenRange given;

 private:
  [[nodiscard]] int file() const noexcept { return segment_.memory().file(); }
  using FileName = std::pair<dev_t, ino_t>;
  [[nodiscard]] FileName name_of_file() const noexcept;
  // After MPI_Finalize a program may close the descriptor, and open something else in its place.
  [[nodiscard]] bool has_own_file() const noexcept { return name_of_file() == file_name_; }
  [[nodiscard]] off_t file_offset(std::uint64_t offset) const noexcept;
  // Nothing unless the range lies in the accessible part.
  [[nodiscard]] std::optional<std::uint64_t> place_of(const void* address,
                                                      std::size_t length) const noexcept;
  [[nodiscard]] bool is_accessible(std::uint64_t offset, std::size_t length) const noexcept;
  // The first run of pages from there on that have memory, in the heap or beyond it. May be empty.
  [[nodiscard]] Extent next_touched_pages(std::uint64_t offset) const;
  bool map_once() noexcept;
  void widen_access() noexcept;

  const nemesis::Segment& segment_;
  const FileName file_name_ = name_of_file();
  nemesis::HeapState* state_ = nullptr;
  std::mutex opening_;  // for mapping the heap and widening access to it
  nemesis::Mapping mapping_;
  bool tried_to_map_ = false;
  // The rest of the mapping is kept inaccessible, or mlockall and leak checkers would touch it all.
  // Sequentially consistent: whoever sees it above zero sees the mapping.
  std::atomic<std::uint64_t> accessible_ = 0;
  int unit_shift_ = 0;
  bool partly_private_ = false;
};

}  // namespace tern::ch3
