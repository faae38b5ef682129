#include "mpid/memory/shared_heap.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "mpid/nemesis/heap_state.hpp"
#include "util/error.hpp"
#include "util/memory_limits.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {

namespace {

using nemesis::round_up;
using nemesis::UnitTable;

// Whoever copies them has each in two places for a while.
constexpr std::uint64_t kLongestTouchedPart = std::uint64_t{4} << 20;
// A smaller heap may be short of file size, and has little use for huge pages.
constexpr std::uint64_t kLeastAlignedHeap = 16 * kHeapAlignment;

std::uint64_t units_for(std::uint64_t size, int shift) noexcept {
  return ((size - 1) >> shift) + 1;
}

}  // namespace

void GivenRange::widen(std::span<const std::byte> memory) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::uintptr_t end = std::max(start + memory.size(), start_ + length_);
  if (length_ == 0 || start < start_) start_ = start;
  length_ = end - start_;
}

// A huge page must be aligned in the file as it is in the mapping.
off_t SharedHeap::file_offset(std::uint64_t offset) const noexcept {
  const std::uint64_t alignment = size() >= kLeastAlignedHeap ? kHeapAlignment : kPage;
  return static_cast<off_t>(round_up(segment_.layout().size, alignment) + offset);
}

bool SharedHeap::is_accessible(std::uint64_t offset, std::size_t length) const noexcept {
  const std::uint64_t accessible = accessible_;
  return offset < accessible && length <= accessible - offset;
}

std::optional<std::uint64_t> SharedHeap::place_of(const void* address,
                                                  std::size_t length) const noexcept {
  if (accessible_ == 0) return std::nullopt;
  // Too large for any heap if the address lies below this one.
  const std::uint64_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(mapping_.base());
  return is_accessible(offset, length) ? std::optional(offset) : std::nullopt;
}

// Catches up with what the host's ranks have claimed.
void SharedHeap::widen_access() noexcept {
  const std::uint64_t extent = state_->extent;
  const std::uint64_t accessible = accessible_;
  if (extent > accessible &&
      mprotect(mapping_.base() + accessible, extent - accessible, PROT_READ | PROT_WRITE) == 0) {
    accessible_ = extent;
  }
}

nemesis::HeapState& SharedHeap::state() {
  if (state_ == nullptr) {
    const nemesis::SharedMemory& memory = segment_.memory();
    std::byte* const place = memory.base() + segment_.layout().heap_state_at;
    if (!memory.commit({place, sizeof(nemesis::HeapState)})) {
      fail_system("get shared memory for the heap's tables", MPI_ERR_NO_MEM);
    }
    state_ = reinterpret_cast<nemesis::HeapState*>(place);
  }
  return *state_;
}

bool SharedHeap::map_once() noexcept {
  if (std::exchange(tried_to_map_, true) || size() == 0) return mapping_.base() != nullptr;
  try {
    state();
    mapping_ = {file(), static_cast<std::uint64_t>(file_offset(0)), size(), kHeapAlignment,
                nemesis::Mapping::Access::none};
  } catch (const std::exception&) {
    return false;
  }
  unit_shift_ = std::countr_zero(std::bit_ceil(
      std::max((size() - 1) / UnitTable::kUnits + 1, nemesis::SegmentLayout::kHeapGrain)));
  return true;
}

std::span<std::byte> SharedHeap::open_for_malloc() noexcept {
  const std::lock_guard guard(opening_);
  if (!map_once()) return {};
  return {mapping_.base(), size()};
}

bool SharedHeap::open() noexcept {
  const std::span<std::byte> mapping = open_for_malloc();
  if (!mapping.empty()) given.widen(mapping);
  return !mapping.empty();
}

std::optional<std::uint64_t> SharedHeap::offset_of(const void* address,
                                                   std::size_t length) const noexcept {
  return partly_private_ ? std::nullopt : place_of(address, length);
}

std::byte* SharedHeap::address_of(std::uint64_t offset, std::size_t length) noexcept {
  if (!is_accessible(offset, length)) [[unlikely]] {
    const std::lock_guard guard(opening_);
    if (map_once()) widen_access();
    if (!is_accessible(offset, length)) return nullptr;
  }
  return mapping_.base() + offset;
}

std::optional<MemoryKind> SharedHeap::kind_of(const void* address) const noexcept {
  const std::optional<std::uint64_t> offset = place_of(address, 0);
  if (!offset) return std::nullopt;
  return static_cast<MemoryKind>(state_->heap.tag_of(*offset >> unit_shift_));
}

// Under a cap, one rank's cache could cost another its window.
std::uint64_t SharedHeap::cache_allowance(std::uint64_t wish) const noexcept {
  return settings().shm_limit != 0 ? 0 : std::min(wish, size() / 16 / rank_count());
}

std::optional<Extent> SharedHeap::claim(std::uint64_t size, MemoryKind kind,
                                        std::optional<std::uint64_t> at) noexcept {
  std::size_t usable = this->size() >> unit_shift_;
  // A block can be private memory instead, while a small window would need a mapping.
  if (is_programs_own(kind)) usable -= usable / 8;
  const std::size_t count = units_for(size, unit_shift_);
  const std::size_t lowest = at.value_or(0) >> unit_shift_;
  if (at) usable = std::min(usable, lowest + count);
  const auto first = state_->heap.claim(count, usable, static_cast<std::uint8_t>(kind), lowest);
  if (!first) return std::nullopt;
  const Extent units{*first << unit_shift_, count << unit_shift_};
  try {
    std::uint64_t extent = state_->extent;
    if (extent < units.end()) nemesis::grow(file(), file_offset(units.end()));
    while (extent < units.end() && !state_->extent.compare_exchange_weak(extent, units.end())) {
    }
    if (std::byte* const address = address_of(units.offset, units.size)) {
      forget_pages(units);
      if (is_programs_own(kind)) madvise(address, units.size, MADV_DODUMP);
      return units;
    }
  } catch (const std::exception&) {
    // This rank's file size limit is lower than that of the rank that sized the heap.
  }
  release_units(units);
  return std::nullopt;
}

Extent SharedHeap::claim_beyond(std::uint64_t size) {
  const int shift = segment_.layout().beyond_shift;
  const std::size_t count = units_for(size, shift);
  const auto first = state().beyond.claim(count, UnitTable::kUnits, 1);
  if (!first && file_size_limit() != UINT64_MAX) {
    fail(MPI_ERR_NO_MEM, "they would pass the file size limit of {}; raise it with 'ulimit -f'",
         size_text(file_size_limit()));
  }
  if (!first) {
    fail(MPI_ERR_NO_MEM,
         "the host has {} windows outside the shared heap; free some, or raise TERN_HEAP_SIZE",
         UnitTable::kUnits);
  }
  const Extent units{this->size() + (*first << shift), count << shift};
  try {
    nemesis::grow(file(), file_offset(units.offset + size));
  } catch (...) {
    release_units(units);
    throw;
  }
  return units;
}

void SharedHeap::release_units(Extent units) noexcept {
  if (units.offset < size()) {
    const std::size_t first = units.offset >> unit_shift_;
    if (is_programs_own(static_cast<MemoryKind>(state_->heap.tag_of(first)))) {
      madvise(mapping_.base() + units.offset, units.size, MADV_DONTDUMP);
    }
    state_->heap.release(first, units.size >> unit_shift_);
  } else {
    const int shift = segment_.layout().beyond_shift;
    state_->beyond.release((units.offset - size()) >> shift, units.size >> shift);
  }
}

nemesis::Mapping SharedHeap::map(Extent extent, std::size_t alignment) const {
  return {file(), static_cast<std::uint64_t>(file_offset(extent.offset)), extent.size, alignment};
}

bool SharedHeap::commit_pages(Extent extent, std::byte* address) const noexcept {
  if (extent.size == 0) return true;
  const std::size_t lead = extent.offset % kPage;
  const std::size_t size = round_up(lead + extent.size, kPage);
  // fallocate is second choice because it locks the file, so that ranks would take turns.
  return nemesis::prefault({address - lead, size}) ||
         (errno == EINVAL &&
          nemesis::allocate_pages(file(), file_offset(extent.offset - lead), size));
}

SharedHeap::FileName SharedHeap::name_of_file() const noexcept {
  struct stat status {};
  fstat(file(), &status);
  return {status.st_dev, status.st_ino};
}

void SharedHeap::discard_pages(Extent pages) const noexcept {
  // The descriptor is second choice: a program may close it after MPI_Finalize, and then free a
  // block.
  const bool removed = is_accessible(pages.offset, pages.size) &&
                       madvise(mapping_.base() + pages.offset, pages.size, MADV_REMOVE) == 0;
  if (!removed && has_own_file()) {
    fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, file_offset(pages.offset),
              static_cast<off_t>(pages.size));
  }
  forget_pages(pages);
}

void SharedHeap::forget_pages(Extent extent) const noexcept {
  // A slab beyond the heap has a new mapping.
  if (!is_accessible(extent.offset, extent.size)) return;
  const std::size_t lead = extent.offset % kPage;
  madvise(mapping_.base() + extent.offset - lead, lead + extent.size, MADV_DONTNEED);
}

bool SharedHeap::charge(std::uint64_t bytes) noexcept {
  const std::uint64_t cap = settings().shm_limit;
  if (cap == 0) return true;
  std::uint64_t charged = state_->charged;
  do {
    if (segment_.layout().size + charged + bytes > cap) return false;
  } while (!state_->charged.compare_exchange_weak(charged, charged + bytes));
  return true;
}

void SharedHeap::refund(std::uint64_t bytes) noexcept {
  if (settings().shm_limit != 0) state_->charged -= bytes;
}

// Nothing else uses the file's offset.
Extent SharedHeap::next_touched_pages(std::uint64_t offset) const {
  if (!has_own_file()) fail(MPI_ERR_OTHER, "the program has closed shared memory's descriptor");
  // Another rank may free the first page between the two seeks.
  for (;;) {
    const off_t start = lseek(file(), file_offset(offset), SEEK_DATA);
    if (start < 0 && errno == ENXIO) return {};
    const off_t end = start < 0 ? start : lseek(file(), start, SEEK_HOLE);
    if (end < 0) fail_system("examine shared memory");
    if (end == start) continue;
    return {static_cast<std::uint64_t>(start - file_offset(0)),
            static_cast<std::uint64_t>(end - start)};
  }
}

std::vector<Extent> SharedHeap::touched_parts(std::span<const Extent> runs) const {
  std::vector<Extent> parts;
  Extent touched;
  for (const Extent& run : runs) {
    for (std::uint64_t start = run.offset; start < run.end();) {
      if (touched.end() <= start) touched = next_touched_pages(start);
      if (touched.size == 0) return parts;
      start = std::max(start, touched.offset);
      const std::uint64_t end = std::min({run.end(), touched.end(), start + kLongestTouchedPart});
      if (end <= start) break;
      parts.push_back(between(start, end));
      start = end;
    }
  }
  return parts;
}

void SharedHeap::make_private(Extent pages) {
  partly_private_ = true;
  if (mmap(mapping_.base() + pages.offset, pages.size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
    fail_system(fmt::format("map {}", size_text(pages.size)), MPI_ERR_NO_MEM);
  }
}

void SharedHeap::fill_private(Extent pages) const {
  for (std::uint64_t at = pages.offset; at < pages.end();) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(pread(file(), mapping_.base() + at, pages.end() - at, file_offset(at)));
    if (got <= 0) fail_system("read shared memory", MPI_ERR_NO_MEM);
    at += got;
  }
}

}  // namespace tern::ch3
