// The memory allocation kinds of MPI 4.1.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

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

// In the shared heap: from malloc or MPI_Alloc_mem, and so not part of a window's slab.
constexpr bool is_programs_own(MemoryKind kind) noexcept {
  return kind == MemoryKind::system || kind == MemoryKind::alloc_mem;
}

constexpr bool is_on_gpu(MemoryKind kind) noexcept {
  return kind == MemoryKind::device || kind == MemoryKind::managed;
}

}  // namespace tern::ch3
