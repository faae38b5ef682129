// The memory allocation kinds of MPI 4.1, and which one an address has.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "datatype/gpu_buffer.hpp"

namespace tern::ch3 {

enum class MemoryKind : std::uint8_t {
  unknown,
  system,
  alloc_mem,
  win_allocate,
  win_allocate_shared,
  pinned,
  device,
  managed,
};

// The places are the codes of MPI_T's events, so the list grows only at its end.
inline constexpr std::array kMemoryKindNames{
    "unknown",   "system",      "mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared",
    "cuda:host", "cuda:device", "cuda:managed"};

constexpr std::string_view name_of(MemoryKind kind) noexcept {
  return kMemoryKindNames[static_cast<std::size_t>(kind)];
}
constexpr bool is_on_gpu(MemoryKind kind) noexcept {
  return kind == MemoryKind::device || kind == MemoryKind::managed;
}

namespace detail {
// One range that covers all the memory that MPI has given out. Whoever gives some out widens it.
inline std::uintptr_t given_start = 0;
inline std::size_t given_length = 0;
MemoryKind look_up_memory_kind(const void* address) noexcept;
[[gnu::noinline]] MemoryKind ask_driver(Buffer buffer) noexcept;
}  // namespace detail

inline bool is_surely_system_memory(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) - detail::given_start >= detail::given_length;
}

// Of host memory, as far as MPI has given it out.
inline MemoryKind memory_kind_of(const void* address) noexcept {
  return is_surely_system_memory(address) ? MemoryKind::system
                                          : detail::look_up_memory_kind(address);
}

inline MemoryKind memory_kind_of(const Buffer& buffer) noexcept {
  return gpu::may_be_in_use() ? detail::ask_driver(buffer) : memory_kind_of(buffer.first_byte());
}

}  // namespace tern::ch3
