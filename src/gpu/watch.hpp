// Finding the GPU driver once the program loads it, which may be at any time. Any channel's holder
// may ask about an address. The library lock guards the looking, and the rest of src/gpu.
#pragma once

#include "gpu/driver.hpp"

namespace tern::gpu {

namespace detail {
// What this points to is null only while no library has been loaded since the last look, and that
// look found no driver.
inline constexpr const void* kUnsure = &kUnsure;
inline const void* const* watched = &kUnsure;
inline Driver* driver = nullptr;
inline bool (*holds_library)() noexcept = nullptr;
[[gnu::noinline]] Driver* look_for_driver() noexcept;
}  // namespace detail

// For a hot path that has a word of its own to test.
inline std::uintptr_t zero_unless_in_use() noexcept {
  return reinterpret_cast<std::uintptr_t>(*detail::watched);
}
// False if no address can be on a GPU. It is all that a program without one pays.
inline bool may_be_in_use() noexcept { return zero_unless_in_use() != 0; }

// From now on only a thread for which that is true looks for the driver. Each call must have looked
// as it began, if may_be_in_use(): a driver that is loaded later has none of its buffers.
inline void share_among_threads(bool (*holds_library)() noexcept) noexcept {
  detail::holds_library = holds_library;
}

// Null unless it has been loaded.
inline Driver* driver() noexcept {
  if (!may_be_in_use()) return nullptr;
  return detail::driver != nullptr ? detail::driver : detail::look_for_driver();
}

// Whether this host has a driver. It loads it, but does not initialise it.
bool load_driver() noexcept;

[[gnu::noinline]] Allocation allocation_at(const void* address) noexcept;

inline bool holds(const void* address) noexcept {
  return may_be_in_use() && is_on_gpu(allocation_at(address).residence);
}

}  // namespace tern::gpu
