// Shared memory for the layers above, among the processes of one Node.
#pragma once

#include <cstddef>
#include <span>

#include "mpid/ch3/process.hpp"

namespace tern::ch3 {

// A page-aligned part of the segment that the process manages and its node can read and write.
// All have the same size, start as zeros, and take no memory until committed.
std::span<std::byte> arena_of(Process process) noexcept;

// Backs part of this process's arena with memory. False if there is none to be had.
bool commit(std::span<std::byte> part) noexcept;

// Call after a release store that a process of this node may be waiting for. Costs one load
// unless that process sleeps, or has slept lately.
void notify(Vc& peer) noexcept;

// Whether that process of this node last ran on the CPU that this one runs on.
bool shares_cpu(const Vc& peer) noexcept;

// A buffer of kLongestFragment bytes which only this process and that one may touch, or null. Once
// it is filled the other reads it and calls keep_copy_buffer. One that is never kept is only lost.
std::byte* take_copy_buffer(Vc& peer) noexcept;
void keep_copy_buffer(Vc& peer, std::byte* shuttle) noexcept;

// Copies from the private memory of a process of this node. False if the settings or the kernel
// forbid it; `to` may then be partly written.
bool read_memory(Vc& owner, std::uint64_t address, std::span<std::byte> to) noexcept;

}  // namespace tern::ch3
