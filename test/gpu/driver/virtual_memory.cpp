// Virtual memory management. A reservation is one allocation, and a copy may span its mappings.

#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "gpu/driver/driver.hpp"

namespace cuda {

namespace {

void require_granules(std::size_t bytes) {
  require(bytes != 0 && bytes % kGranule == 0, kInvalidValue, "not a multiple of the granularity");
}

char* map_nothing(char* place, std::size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (place != nullptr ? MAP_FIXED : 0);
  void* mapped = mmap(place, bytes, PROT_NONE, flags, -1, 0);
  require(mapped != MAP_FAILED, kOutOfMemory, "mmap failed");
  return static_cast<char*>(mapped);
}

// A part of a reservation, all of which is mapped or all unmapped.
struct Part {
  Part(void* address, std::size_t bytes, bool mapped) : reservation(allocation_at(address)) {
    require(reservation && reservation->kind == Kind::kVirtual, kInvalidValue, "not reserved");
    const std::size_t offset = static_cast<char*>(address) - reservation->address;
    require_granules(bytes);
    require_granules(offset + bytes);
    require(offset + bytes <= reservation->size, kInvalidValue, "beyond the reservation");
    backing = reservation->backing + offset;
    granules = std::span(reservation->granules).subspan(offset / kGranule, bytes / kGranule);
    for (const Granule& each : granules) {
      require((each.id != 0) == mapped, kInvalidValue, mapped ? "not mapped" : "still mapped");
    }
  }

  std::shared_ptr<Allocation> reservation;
  char* backing;
  std::span<Granule> granules;
};

// Physical memory lasts while it has a handle or a mapped granule; `opens` counts both.
void drop_reference(Physical physical) {
  Allocation& memory = driver().physical.at(physical);
  if (--memory.opens != 0) return;
  drop_storage(memory);
  driver().physical.erase(physical);
}

Allocation& physical_memory(Physical physical) {
  const auto found = driver().physical.find(physical);
  require(found != driver().physical.end() && found->second.id != 0, kInvalidValue,
          "not a handle of cuMemCreate");
  return found->second;
}

}  // namespace

Result cuMemAddressReserve(void** address, std::size_t bytes, std::size_t alignment, void* /*hint*/,
                           std::uint64_t /*flags*/) {
  return enter(__func__, [&] {
    require_granules(bytes);
    Allocation made{Kind::kVirtual, nullptr, 0, bytes};
    made.address = reserve_addresses(bytes, std::max(alignment, kGranule));
    made.backing = map_nothing(nullptr, bytes);
    made.granules.resize(bytes / kGranule);
    *address = publish(made);
  });
}

Result cuMemAddressFree(void* address, std::size_t bytes) {
  return enter(__func__, [&] {
    const Part whole(address, bytes, false);
    require(bytes == whole.reservation->size, kInvalidValue, "not the whole reservation");
    release(*whole.reservation);
  });
}

Result cuMemCreate(Physical* physical, std::size_t bytes, const PhysicalProperties* properties,
                   std::uint64_t /*flags*/) {
  return enter(__func__, [&] {
    require_granules(bytes);
    require(properties->device >= 0 && properties->device < kDevices, kInvalidDevice,
            "no such device");
    Allocation made{Kind::kVirtual, nullptr, properties->device, bytes};
    take_storage(made);
    *physical = made.id = ++driver().serial;
    driver().physical.emplace(*physical, made);
  });
}

Result cuMemRelease(Physical physical) {
  return enter(__func__, [&] {
    physical_memory(physical).id = 0;
    drop_reference(physical);
  });
}

Result cuMemMap(void* address, std::size_t bytes, std::size_t offset, Physical physical,
                std::uint64_t /*flags*/) {
  return enter(__func__, [&] {
    Allocation& memory = physical_memory(physical);
    require(offset == 0 && bytes <= memory.size, kInvalidValue, "not the start of the memory");
    const Part part(address, bytes, false);
    map_file(driver().file, memory.file_offset, bytes, part.backing);
    part.reservation->device = memory.device;
    std::fill(part.granules.begin(), part.granules.end(), Granule{physical});
    memory.opens += static_cast<int>(part.granules.size());
  });
}

Result cuMemSetAccess(void* address, std::size_t bytes, const Access* access, std::size_t count) {
  return enter(__func__, [&] {
    require(count != 0, kInvalidValue, "no access is described");
    const Part part(address, bytes, true);
    for (Granule& each : part.granules) each.accessible = access->flags != 0;
  });
}

Result cuMemUnmap(void* address, std::size_t bytes) {
  return enter(__func__, [&] {
    const Part part(address, bytes, true);
    map_nothing(part.backing, bytes);
    for (Granule& each : part.granules) {
      drop_reference(each.id);
      each = {};
    }
  });
}

}  // namespace cuda
