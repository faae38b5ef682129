// Reductions with an operand on a GPU. Long ones run there if a kernel fits; the rest are staged,
// so a user's operation always gets host memory.
#pragma once

#include "datatype/op.hpp"

namespace tern {

namespace gpu {
class Gpu;
}

// Whether that GPU can run the operation now, on aligned buffers of its own.
bool reduces_on(gpu::Gpu& gpu, const Op& op, const Datatype& type);

// out = left op right. All have one count and type, and `out` may be either of the others.
[[gnu::noinline]] void reduce_with_gpu(const Op& op, const Buffer& left, const Buffer& right,
                                       const Buffer& out);

}  // namespace tern
