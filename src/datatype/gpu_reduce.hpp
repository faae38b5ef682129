// Running a predefined operation on a GPU.
#pragma once

#include <optional>

#include "datatype/datatype.hpp"
#include "gpu/driver.hpp"

namespace tern {

// For an operation that is defined on that predefined type. Nothing if no GPU has such a kernel.
std::optional<gpu::Reduction> gpu_reduction(MPI_Op op, const Datatype& basic) noexcept;

// out = left op right, on contiguous buffers. False if they are too short or do not suit the
// kernel.
bool run_gpu_kernel(const gpu::Reduction& reduction, const Buffer& left, const Buffer& right,
                    const Buffer& out);

}  // namespace tern
