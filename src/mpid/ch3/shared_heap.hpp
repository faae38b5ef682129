// The shared heap, which holds MPI_Alloc_mem memory and all but large windows. Each rank maps it
// once, at first use and at an address of its own, so ranks name places in it by offset.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace tern::ch3 {

// Nothing unless all of the range lies in the heap, where the ranks of this node can reach it.
std::optional<std::uint64_t> heap_offset(const void* address, std::size_t length) noexcept;

// Null if the range is not in the heap, or if this process has no room to map the heap. The latter
// is no error: the data must then take another path.
std::byte* heap_address(std::uint64_t offset, std::size_t length) noexcept;

}  // namespace tern::ch3
