#include "mpid/memory/address_map.hpp"

namespace tern::ch3 {

void AddressMap::label(std::span<const std::byte> memory, MemoryKind kind) {
  labels_[reinterpret_cast<std::uintptr_t>(memory.data())] = {memory.size(), kind};
  heap_.given.widen(memory);
}

bool AddressMap::unlabel(const void* start) noexcept {
  return labels_.erase(reinterpret_cast<std::uintptr_t>(start)) != 0;
}

MemoryKind AddressMap::look_up(const void* address) const noexcept {
  if (const std::optional<MemoryKind> kind = heap_.kind_of(address)) return *kind;
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  const auto after = labels_.upper_bound(place);
  if (after == labels_.begin()) return MemoryKind::system;
  const auto& [start, label] = *std::prev(after);
  return place - start < label.size ? label.kind : MemoryKind::system;
}

MemoryKind AddressMap::ask_driver(Buffer buffer) const noexcept {
  switch (allocation_of(buffer).residence) {
    case gpu::Residence::pinned:
      return MemoryKind::pinned;
    case gpu::Residence::device:
      return MemoryKind::device;
    case gpu::Residence::managed:
      return MemoryKind::managed;
    case gpu::Residence::pageable:
      break;
  }
  return kind_of(buffer.first_byte());
}

}  // namespace tern::ch3
