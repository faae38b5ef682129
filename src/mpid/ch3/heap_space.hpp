// The host's memfd behind the segment, for the allocators: the shared heap, and the space beyond it
// for slabs that have a mapping of their own. Offsets count from the start of the heap. Ranks claim
// either in whole units, and a unit that is free has no memory.
#pragma once

#include <optional>
#include <span>

#include "mpid/ch3/memory_kind.hpp"
#include "mpid/nemesis/shared_memory.hpp"

namespace tern::nemesis {
struct HeapState;
}

namespace tern::ch3 {

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  [[nodiscard]] std::uint64_t end() const noexcept { return offset + size; }
};

// The heap's start is aligned to this in every process.
constexpr std::size_t kHeapAlignment = std::size_t{2} << 20;

// Maps the heap at the first call. False if there is none, or no room for it in this process.
bool open_heap() noexcept;
std::uint64_t heap_size() noexcept;
std::uint64_t heap_unit() noexcept;
// How much freed memory a rank may keep for reuse: `wish`, or less if memory is tight.
std::uint64_t cache_allowance(std::uint64_t wish) noexcept;
int ranks_on_host() noexcept;
// Throws MPI_ERR_NO_MEM if it cannot be backed, at the first call.
nemesis::HeapState& heap_state();

// Whole units that hold `size` bytes. The heap must be open. Nothing if it is full. Those for
// MPI_Alloc_mem are in this process's core dump.
std::optional<Extent> claim_in_heap(std::uint64_t size, MemoryKind kind) noexcept;
// The same beyond the heap. Throws MPI_ERR_NO_MEM.
Extent claim_beyond_heap(std::uint64_t size);
// Gives up whole units of either, which have been discarded.
void release_units(Extent units) noexcept;

// Throws MPI_ERR_NO_MEM.
nemesis::Mapping map_extent(Extent extent, std::size_t alignment);
// Backs the pages of an extent, mapped at `address`, from the caller's NUMA node. False if there is
// no memory; but a cgroup's limit kills instead, so ask require_room() first.
bool commit_pages(Extent extent, std::byte* address) noexcept;
// Gives the memory of whole pages back to the system. They then read as zeros.
void discard_pages(Extent pages) noexcept;
// For heap that another process may have discarded since this one used it; the content is kept.
// libfabric caches registrations by address, and learns of new pages only by this process's munmap
// and madvise. A network card would otherwise go on using the old ones.
void forget_pages(Extent extent) noexcept;

// Counts bytes against TERN_SHM_LIMIT. False, and nothing is counted, if they would pass it.
bool charge(std::uint64_t bytes) noexcept;
void refund(std::uint64_t bytes) noexcept;

// Tells memory_kind_of() of memory outside the heap.
void label_memory(std::span<const std::byte> memory, MemoryKind kind);
// False if no labelled memory starts there.
bool unlabel_memory(const void* start) noexcept;

// The first run of pages from there on that have memory, in the heap or beyond it. May be empty.
Extent next_touched_pages(std::uint64_t offset);
// For the child of a fork. The first puts private zeros in place of whole pages of the heap, and
// the second copies the heap's content there. Both throw MPI_ERR_NO_MEM.
void make_private(Extent pages);
void fill_private(Extent pages);

}  // namespace tern::ch3
