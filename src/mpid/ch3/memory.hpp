// The shared heap and the kinds of memory, as the layers above the device see them.
#pragma once

#include "mpid/ch3/instance.hpp"

namespace tern::ch3 {

inline SharedHeap& shared_heap() noexcept { return device().heap; }
inline AddressMap& address_map() noexcept { return device().addresses; }

inline MemoryKind memory_kind_of(const void* address) noexcept {
  return address_map().kind_of(address);
}
inline MemoryKind memory_kind_of(const Buffer& buffer) noexcept {
  return address_map().kind_of(buffer);
}

// Before one of the program's GPU streams is made to wait (protocol/gpu_payload.hpp).
void fetch_gpu_sends() noexcept;

}  // namespace tern::ch3
