// Telling whether a buffer is on a GPU. Code that would load or store one's bytes asks first.
#pragma once

#include "datatype/datatype.hpp"
#include "gpu/watch.hpp"

namespace tern {

// That of its first byte, unless a later part is on a GPU. An empty buffer is pageable.
[[gnu::noinline]] gpu::Allocation allocation_of(Buffer buffer) noexcept;

inline bool on_gpu(const Buffer& buffer) noexcept {
  return gpu::may_be_in_use() && is_on_gpu(allocation_of(buffer).residence);
}

// Whether a hot path may take the buffer as one run of host memory, without asking the driver.
inline bool is_surely_host_run(const Buffer& buffer) noexcept {
  return buffer.contiguous() && !gpu::may_be_in_use();
}

}  // namespace tern
