// The reduction kernels, as PTX for the driver to compile.
#pragma once

#include <optional>
#include <string>

#include "gpu/driver.hpp"

namespace tern::gpu::cuda {

// Its parameters are a, b, out and a 64-bit count. Any grid covers the whole count.
struct KernelText {
  std::string name;
  std::string ptx;
};

std::optional<KernelText> kernel_for(const Reduction& reduction);

}  // namespace tern::gpu::cuda
