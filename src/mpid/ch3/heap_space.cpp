#include "mpid/ch3/heap_space.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/shared_heap.hpp"
#include "mpid/nemesis/heap_state.hpp"
#include "util/error.hpp"
#include "util/memory_limits.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {
namespace {

using nemesis::round_up;
using nemesis::UnitTable;

struct Label {
  std::size_t size;
  MemoryKind kind;
};

// Nothing here is destroyed: the user's exit handlers may still use the memory, and call MPI.
struct {
  nemesis::HeapState* state = nullptr;
  const nemesis::Mapping* mapping = nullptr;
  bool tried_to_map = false;
  std::byte* base = nullptr;
  // The rest of the mapping is kept inaccessible, or mlockall and leak checkers would touch it all.
  std::uint64_t accessible = 0;
  int unit_shift = 0;
  bool partly_private = false;
  std::map<std::uintptr_t, Label>* labels = nullptr;
} heap;

const nemesis::SegmentLayout& layout() noexcept { return engine().segment.layout(); }
int file() noexcept { return engine().segment.memory().file(); }
off_t file_offset(std::uint64_t offset) noexcept {
  return static_cast<off_t>(layout().size + offset);
}

// Too large for any heap if the address lies below this one.
std::uint64_t distance_from_base(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(heap.base);
}

bool is_accessible(std::uint64_t offset, std::size_t length) noexcept {
  return offset < heap.accessible && length <= heap.accessible - offset;
}

void note_given(const std::byte* memory, std::size_t size) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t end = std::max(start + size, detail::given_start + detail::given_length);
  if (detail::given_length == 0 || start < detail::given_start) detail::given_start = start;
  detail::given_length = end - detail::given_start;
}

// Catches up with what the host's ranks have claimed.
void widen_access() noexcept {
  const std::uint64_t extent = heap.state->extent;
  if (extent > heap.accessible && mprotect(heap.base + heap.accessible, extent - heap.accessible,
                                           PROT_READ | PROT_WRITE) == 0) {
    heap.accessible = extent;
    note_given(heap.base, extent);
  }
}

std::uint64_t units_for(std::uint64_t size, int shift) noexcept {
  return ((size - 1) >> shift) + 1;
}

}  // namespace

nemesis::HeapState& heap_state() {
  if (heap.state == nullptr) {
    const nemesis::SharedMemory& memory = engine().segment.memory();
    std::byte* const place = memory.base() + layout().heap_state_at;
    if (!memory.commit({place, sizeof(nemesis::HeapState)})) {
      fail_system("get shared memory for the heap's tables", MPI_ERR_NO_MEM);
    }
    heap.state = reinterpret_cast<nemesis::HeapState*>(place);
  }
  return *heap.state;
}

bool open_heap() noexcept {
  if (std::exchange(heap.tried_to_map, true) || heap_size() == 0) return heap.base != nullptr;
  try {
    heap_state();
    heap.mapping = new nemesis::Mapping(file(), file_offset(0), heap_size(), kHeapAlignment,
                                        nemesis::Mapping::Access::none);
  } catch (const std::exception&) {
    return false;
  }
  heap.base = heap.mapping->base();
  heap.unit_shift = std::countr_zero(std::bit_ceil(
      std::max((heap_size() - 1) / UnitTable::kUnits + 1, nemesis::SegmentLayout::kHeapGrain)));
  return true;
}

std::uint64_t heap_size() noexcept { return layout().heap_size; }

std::uint64_t heap_unit() noexcept { return std::uint64_t{1} << heap.unit_shift; }

int ranks_on_host() noexcept { return engine().segment.rank_count(); }

// Under a cap, one rank's cache could cost another its window.
std::uint64_t cache_allowance(std::uint64_t wish) noexcept {
  return settings().shm_limit != 0 ? 0 : std::min(wish, heap_size() / 16 / ranks_on_host());
}

std::optional<Extent> claim_in_heap(std::uint64_t size, MemoryKind kind) noexcept {
  std::size_t usable = heap_size() >> heap.unit_shift;
  // MPI_Alloc_mem can turn to private memory, while a small window would need a mapping.
  if (kind == MemoryKind::alloc_mem) usable -= usable / 8;
  const std::size_t count = units_for(size, heap.unit_shift);
  const auto first = heap.state->heap.claim(count, usable, static_cast<std::uint8_t>(kind));
  if (!first) return std::nullopt;
  const Extent units{*first << heap.unit_shift, count << heap.unit_shift};
  try {
    std::uint64_t extent = heap.state->extent;
    if (extent < units.end()) nemesis::grow(file(), file_offset(units.end()));
    while (extent < units.end() && !heap.state->extent.compare_exchange_weak(extent, units.end())) {
    }
    widen_access();
    forget_pages(units);
    if (kind == MemoryKind::alloc_mem) madvise(heap.base + units.offset, units.size, MADV_DODUMP);
    if (is_accessible(units.offset, units.size)) return units;
  } catch (const std::exception&) {
    // This rank's file size limit is lower than that of the rank that sized the heap.
  }
  release_units(units);
  return std::nullopt;
}

Extent claim_beyond_heap(std::uint64_t size) {
  const int shift = layout().beyond_shift;
  const std::size_t count = units_for(size, shift);
  const auto first = heap_state().beyond.claim(count, UnitTable::kUnits, 1);
  if (!first && file_size_limit() != UINT64_MAX) {
    fail(MPI_ERR_NO_MEM, "they would pass the file size limit of {}; raise it with 'ulimit -f'",
         size_text(file_size_limit()));
  }
  if (!first) {
    fail(MPI_ERR_NO_MEM,
         "the host has {} windows outside the shared heap; free some, or raise TERN_HEAP_SIZE",
         UnitTable::kUnits);
  }
  const Extent units{heap_size() + (*first << shift), count << shift};
  try {
    nemesis::grow(file(), file_offset(units.offset + size));
  } catch (...) {
    release_units(units);
    throw;
  }
  return units;
}

void release_units(Extent units) noexcept {
  if (units.offset < heap_size()) {
    const std::size_t first = units.offset >> heap.unit_shift;
    if (static_cast<MemoryKind>(heap.state->heap.tag_of(first)) == MemoryKind::alloc_mem) {
      madvise(heap.base + units.offset, units.size, MADV_DONTDUMP);
    }
    heap.state->heap.release(first, units.size >> heap.unit_shift);
  } else {
    const int shift = layout().beyond_shift;
    heap.state->beyond.release((units.offset - heap_size()) >> shift, units.size >> shift);
  }
}

nemesis::Mapping map_extent(Extent extent, std::size_t alignment) {
  return {file(), static_cast<std::uint64_t>(file_offset(extent.offset)), extent.size, alignment};
}

bool commit_pages(Extent extent, std::byte* address) noexcept {
  if (extent.size == 0) return true;
  const std::size_t lead = extent.offset % kPage;
  const std::size_t size = round_up(lead + extent.size, kPage);
  // fallocate is second choice because it locks the file, so that ranks would take turns.
  return nemesis::prefault({address - lead, size}) ||
         (errno == EINVAL &&
          nemesis::allocate_pages(file(), file_offset(extent.offset - lead), size));
}

void discard_pages(Extent pages) noexcept {
  fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, file_offset(pages.offset),
            static_cast<off_t>(pages.size));
  forget_pages(pages);
}

void forget_pages(Extent extent) noexcept {
  // A slab beyond the heap has a new mapping.
  if (!is_accessible(extent.offset, extent.size)) return;
  const std::size_t lead = extent.offset % kPage;
  madvise(heap.base + extent.offset - lead, lead + extent.size, MADV_DONTNEED);
}

bool charge(std::uint64_t bytes) noexcept {
  const std::uint64_t cap = settings().shm_limit;
  if (cap == 0) return true;
  std::uint64_t charged = heap.state->charged;
  do {
    if (layout().size + charged + bytes > cap) return false;
  } while (!heap.state->charged.compare_exchange_weak(charged, charged + bytes));
  return true;
}

void refund(std::uint64_t bytes) noexcept {
  if (settings().shm_limit != 0) heap.state->charged -= bytes;
}

void label_memory(std::span<const std::byte> memory, MemoryKind kind) {
  if (heap.labels == nullptr) heap.labels = new std::map<std::uintptr_t, Label>;
  (*heap.labels)[reinterpret_cast<std::uintptr_t>(memory.data())] = {memory.size(), kind};
  note_given(memory.data(), memory.size());
}

bool unlabel_memory(const void* start) noexcept {
  return heap.labels != nullptr && heap.labels->erase(reinterpret_cast<std::uintptr_t>(start)) != 0;
}

// Nothing else uses the file's offset.
Extent next_touched_pages(std::uint64_t offset) {
  const off_t start = lseek(file(), file_offset(offset), SEEK_DATA);
  if (start < 0 && errno == ENXIO) return {};
  if (start < 0) fail_system("examine shared memory");
  return {static_cast<std::uint64_t>(start - file_offset(0)),
          static_cast<std::uint64_t>(lseek(file(), start, SEEK_HOLE) - start)};
}

void make_private(Extent pages) {
  heap.partly_private = true;
  if (mmap(heap.base + pages.offset, pages.size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
    fail_system(fmt::format("map {}", size_text(pages.size)), MPI_ERR_NO_MEM);
  }
}

void fill_private(Extent pages) {
  for (std::uint64_t at = pages.offset; at < pages.end();) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(pread(file(), heap.base + at, pages.end() - at, file_offset(at)));
    if (got <= 0) fail_system("read shared memory", MPI_ERR_NO_MEM);
    at += got;
  }
}

std::optional<std::uint64_t> heap_offset(const void* address, std::size_t length) noexcept {
  const std::uint64_t offset = distance_from_base(address);
  if (!is_accessible(offset, length) || heap.partly_private) return std::nullopt;
  return offset;
}

std::byte* heap_address(std::uint64_t offset, std::size_t length) noexcept {
  if (!is_accessible(offset, length)) [[unlikely]] {
    if (open_heap()) widen_access();
    if (!is_accessible(offset, length)) return nullptr;
  }
  return heap.base + offset;
}

MemoryKind detail::look_up_memory_kind(const void* address) noexcept {
  if (const std::uint64_t offset = distance_from_base(address); offset < heap.accessible) {
    return static_cast<MemoryKind>(heap.state->heap.tag_of(offset >> heap.unit_shift));
  }
  if (heap.labels == nullptr) return MemoryKind::system;
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  const auto after = heap.labels->upper_bound(place);
  if (after == heap.labels->begin()) return MemoryKind::system;
  const auto& [start, label] = *std::prev(after);
  return place - start < label.size ? label.kind : MemoryKind::system;
}

}  // namespace tern::ch3
