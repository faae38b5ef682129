// Reaching a process of this node through memory, without a message.
#pragma once

#include <cstddef>
#include <span>

#include "datatype/stripes.hpp"
#include "mpid/ch3/core/vc.hpp"
#include "mpid/job/job.hpp"

namespace tern::ch3 {

// A page-aligned part of the segment that the process manages and its node can read and write.
// All have the same size, start as zeros, and take no memory until committed.
std::span<std::byte> arena_of(Process process) noexcept;
// Backs part of this process's arena with memory. False if there is none to be had.
bool commit(std::span<std::byte> part) noexcept;

// Call after a release store that a process of this node may be waiting for. Costs one load
// unless that process sleeps, or has slept lately.
inline void notify(Vc& vc) noexcept {
  if (vc.shm_sender.open()) vc.shm_sender.notify();
}
// The same for a process that this one may never have sent to.
void wake(Process process) noexcept;
// Whether that process last ran on the CPU that this thread runs on.
bool shares_cpu(const Vc& vc) noexcept;
// Throws if it belongs to another job and is known to have ended. If not, progress will notice its
// end from now on.
void check_alive(Process process);

// A buffer of kLongestFragment bytes which only this process and that one may touch, or null. Once
// it is filled the other reads it and calls keep_copy_buffer. One that is never kept is only lost.
inline std::byte* take_copy_buffer(Vc& vc) noexcept { return vc.shm_sender.take_copy_buffer(); }
inline void keep_copy_buffer(Vc& vc, std::byte* buffer) noexcept {
  vc.shm_sender.copy_buffers.add(buffer);
}

// An offset from here names a copy buffer alike in both processes.
std::byte* copy_buffer_origin(const Vc& vc) noexcept;

// These copy between its private memory, one run or stripes at `base`, and packed data here. False
// if the settings or the kernel forbid it, from then on; a part may have been copied.
bool read_memory(Vc& owner, std::uint64_t address, std::span<std::byte> to) noexcept;
bool read_stripes(Vc& owner, Aint base, Stripes stripes, std::byte* packed) noexcept;
bool write_stripes(Vc& owner, Aint base, Stripes stripes, const std::byte* packed) noexcept;

}  // namespace tern::ch3
