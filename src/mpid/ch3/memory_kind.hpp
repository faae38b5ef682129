// The memory allocation kinds of MPI 4.1, and which one an address has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tern::ch3 {

enum class MemoryKind : std::uint8_t {
  unknown,
  system,
  alloc_mem,
  win_allocate,
  win_allocate_shared
};

std::string_view name_of(MemoryKind kind) noexcept;

namespace detail {
// One range that covers all the memory that MPI has given out. Whoever gives some out widens it.
inline std::uintptr_t given_start = 0;
inline std::size_t given_length = 0;
MemoryKind look_up_memory_kind(const void* address) noexcept;
}  // namespace detail

inline bool is_surely_system_memory(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) - detail::given_start >= detail::given_length;
}

inline MemoryKind memory_kind_of(const void* address) noexcept {
  return is_surely_system_memory(address) ? MemoryKind::system
                                          : detail::look_up_memory_kind(address);
}

}  // namespace tern::ch3
