// Allocations and their attributes.

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "gpu/driver/driver.hpp"

namespace cuda {

namespace {

constexpr std::size_t kLargest = std::size_t{16} << 30;
constexpr std::size_t kPoisoned = 256 << 10;  // new memory is not zero

std::size_t whole_pages(std::size_t size) { return (size + kPage - 1) / kPage * kPage; }

void* allocate(Kind kind, Context context, std::size_t size) {
  Allocation made{kind, kind == Kind::kPool ? nullptr : context, device_of(context), size};
  take_storage(made);
  made.backing = map_file(driver().file, made.file_offset, size);
  std::memset(made.backing, 0xcd, std::min(size, kPoisoned));
  made.address = kind == Kind::kPinned ? made.backing : reserve_addresses(size);
  return publish(made);
}

void free_after_all_work(void* address, std::initializer_list<Kind> kinds) {
  current_context();
  drain(&driver().contexts[allocation_from(address, kinds).device]);
  release(allocation_from(address, kinds));
}

const Granule& granule_at(const Allocation& allocation, const char* address) {
  return allocation.granules[(address - allocation.address) / kGranule];
}

template <class T>
void give(void* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

void describe(const Allocation& found, const char* address, Attribute attribute, void* place) {
  const bool known = found.size != 0;
  switch (attribute) {
    case kContextOf:
      return give<void*>(place, found.context);
    case kMemoryType:
      return give<int>(place, !known ? 0 : found.kind == Kind::kPinned ? 1 : 2);
    case kBufferId:
      return give(place, found.granules.empty() ? found.id : granule_at(found, address).id);
    case kIsManaged:
      return give<int>(place, found.kind == Kind::kManaged);
    case kOrdinal:
      return give(place, found.device);
    case kIpcCapable:
      return give<int>(place, found.kind == Kind::kDevice);
    case kRangeStart:
      return give(place, found.address);
    case kRangeSize:
      return give(place, found.size);
  }
  require(false, kInvalidValue, "the stand-in lacks this attribute");
}

}  // namespace

char* Range::bytes() const {
  if (!allocation) return address;
  if (allocation->backing == nullptr) fault("memory was freed before the work that uses it ran");
  return allocation->backing + (address - allocation->address);
}

std::shared_ptr<Allocation> allocation_at(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  const auto after = driver().allocations.upper_bound(byte);
  if (after == driver().allocations.begin()) return nullptr;
  const auto& found = std::prev(after)->second;
  return byte < found->address + found->size ? found : nullptr;
}

Allocation& allocation_from(const void* base, std::initializer_list<Kind> kinds) {
  const auto found = allocation_at(base);
  require(found && found->address == base, kInvalidValue, "not the start of an allocation");
  require(std::count(kinds.begin(), kinds.end(), found->kind) != 0, kInvalidValue,
          "the wrong kind of memory for this call");
  return *found;
}

Range range_at(const void* address, std::size_t size) {
  require(address != nullptr, kInvalidValue, "the address is null");
  Range range{allocation_at(address), static_cast<char*>(const_cast<void*>(address)), size};
  if (!range.allocation) return range;
  const Allocation& found = *range.allocation;
  const std::size_t offset = range.address - found.address;
  require(size <= found.size - offset, kInvalidValue, "the range passes its allocation's end");
  if (found.kind != Kind::kVirtual) return range;
  for (std::size_t i = offset / kGranule; i * kGranule < offset + size; ++i) {
    require(found.granules[i].accessible, kInvalidValue, "the range is not mapped with access");
  }
  return range;
}

char* map_file(int file, std::size_t offset, std::size_t size, char* place) {
  void* mapped = mmap(place, size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | (place != nullptr ? MAP_FIXED : 0), file, offset);
  require(mapped != MAP_FAILED, kOutOfMemory, "mmap failed");
  return static_cast<char*>(mapped);
}

// The addresses freed last are given out first, to catch a cache that goes by address.
char* reserve_addresses(std::size_t size, std::size_t alignment) {
  auto& freed = driver().freed_addresses;
  if (const auto [first, end] = freed.equal_range(size); first != end && alignment == kPage) {
    return freed.extract(std::prev(end)).mapped();
  }
  std::size_t room = size + alignment;
  void* base = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(base != MAP_FAILED, kOutOfMemory, "mmap failed");
  return static_cast<char*>(std::align(alignment, size, base, room));
}

// A page of the file goes before each allocation, for the mark that says it is exported.
void take_storage(Allocation& allocation) {
  require(allocation.size != 0, kInvalidValue, "the size is 0");
  require(allocation.size <= kLargest, kOutOfMemory, "the device is not so large");
  allocation.file_offset = driver().file_used + kPage;
  driver().file_used = allocation.file_offset + whole_pages(allocation.size);
}

void drop_storage(const Allocation& allocation) {
  if (fallocate(driver().file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                allocation.file_offset - kPage, kPage + whole_pages(allocation.size)) != 0) {
    fault("cannot free a part of the memory file");
  }
}

void* publish(Allocation allocation) {
  char* address = allocation.address;
  allocation.id = ++driver().serial;
  driver().allocations[address] = std::make_shared<Allocation>(std::move(allocation));
  return address;
}

void release(Allocation& allocation) {
  if (allocation.backing == nullptr) fault("memory was freed twice");
  munmap(allocation.backing, allocation.size);
  allocation.backing = nullptr;
  if (allocation.file_offset != 0) drop_storage(allocation);
  const auto entry = driver().allocations.extract(allocation.address);
  if (allocation.kind != Kind::kPinned) {
    driver().freed_addresses.emplace(allocation.size, allocation.address);
  }
}

Result cuPointerGetAttributes(unsigned count, const Attribute* attributes, void** values,
                              const void* address) {
  return enter(__func__, [&] {
    const auto* byte = static_cast<const char*>(address);
    const Allocation unknown{Kind::kPinned, nullptr, 0, 0};
    const auto found = allocation_at(address);
    const bool known = found && (found->granules.empty() || granule_at(*found, byte).id != 0);
    for (unsigned i = 0; i < count; ++i) {
      describe(known ? *found : unknown, byte, attributes[i], values[i]);
    }
  });
}

Result cuMemAlloc_v2(void** address, std::size_t bytes) {
  return enter(__func__, [&] { *address = allocate(Kind::kDevice, current_context(), bytes); });
}

Result cuMemAllocManaged(void** address, std::size_t bytes, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 1 || flags == 2, kInvalidValue, "the flags must say how it is attached");
    *address = allocate(Kind::kManaged, current_context(), bytes);
  });
}

Result cuMemHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return enter(__func__, [&] { *address = allocate(Kind::kPinned, current_context(), bytes); });
}

Result cuMemAllocAsync(void** address, std::size_t bytes, Stream stream) {
  return enter(__func__, [&] { *address = allocate(Kind::kPool, admit(stream)->context, bytes); });
}

Result cuMemFree_v2(void* address) {
  return enter(__func__, [&] {
    if (address == nullptr) return;
    free_after_all_work(address, {Kind::kDevice, Kind::kManaged, Kind::kPool});
  });
}

Result cuMemFreeHost(void* address) {
  return enter(__func__, [&] { free_after_all_work(address, {Kind::kPinned}); });
}

Result cuMemFreeAsync(void* address, Stream stream) {
  return enter(__func__, [&] {
    stream = admit(stream);
    allocation_from(address, {Kind::kPool, Kind::kDevice});
    submit(stream, [allocation = allocation_at(address)] {
      release(*allocation);
      return true;
    });
  });
}

}  // namespace cuda
