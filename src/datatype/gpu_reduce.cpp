#include "datatype/gpu_reduce.hpp"

#include "datatype/gpu_buffer.hpp"
#include "gpu/gpu.hpp"

namespace tern {
namespace {

// Below this, staging costs less than the turn that a kernel needs on a shared GPU.
constexpr std::size_t kShortestOnGpu = 32 << 10;

}  // namespace

std::optional<gpu::Reduction> gpu_reduction(MPI_Op op, const Datatype& basic) noexcept {
  using Number = gpu::Reduction::Number;
  const auto [family, format, index_is_int, number] = basic.scalar;
  const bool complex = family == Family::complex;
  const std::size_t width = basic.size / (complex ? 2 : 1);
  if (family == Family::pair || width > 8 || (complex && op != MPI_SUM)) {
    return std::nullopt;
  }
  return gpu::Reduction{op,
                        format >= Format::binary16 ? Number::floating
                        : format >= Format::uint8  ? Number::unsigned_integer
                                                   : Number::signed_integer,
                        width};
}

bool run_gpu_kernel(const gpu::Reduction& reduction, const Buffer& left, const Buffer& right,
                    const Buffer& out) {
  if (out.bytes() < kShortestOnGpu) return false;
  gpu::Gpu* gpu = nullptr;
  for (const Buffer* buffer : {&left, &right, &out}) {
    const gpu::Allocation allocation = allocation_of(*buffer);
    const std::byte* const data = buffer->first_byte();
    // A kernel that overran would break the program's context, where a copy is only refused.
    if (!is_on_gpu(allocation.residence) ||
        reinterpret_cast<std::uintptr_t>(data) % reduction.width != 0 ||
        out.bytes() > allocation.size - (data - allocation.start)) {
      return false;
    }
    gpu::Gpu* const owner = &gpu::Gpu::of(allocation);
    if (gpu != nullptr && gpu != owner) return false;
    gpu = owner;
  }
  if (!gpu->has_kernel(reduction)) return false;
  gpu->wait(gpu->submit([&] {
    gpu->context->reduce(gpu->stream, reduction, left.first_byte(), right.first_byte(),
                         out.first_byte(), out.bytes() / reduction.width);
  }));
  return true;
}

}  // namespace tern
