#include "datatype/gpu_reduce.hpp"

#include <optional>

#include "datatype/cursor.hpp"
#include "datatype/gpu_buffer.hpp"
#include "datatype/host_image.hpp"
#include "gpu/gpu.hpp"

namespace tern {
namespace {

// Below this, staging costs less than the turn that a kernel needs on a shared GPU.
constexpr std::size_t kShortestOnGpu = 32 << 10;

std::optional<gpu::Reduction> reduction_for(const Op& op, const Datatype& type) noexcept {
  using Number = gpu::Reduction::Number;
  if (op.kernel(type) == nullptr) return std::nullopt;
  const auto [family, format, index_is_int, number] = type.basic->scalar;
  const bool complex = family == Family::complex;
  const std::size_t width = type.basic->size / (complex ? 2 : 1);
  if (family == Family::pair || width > 8 || (complex && op.handle() != MPI_SUM)) {
    return std::nullopt;
  }
  return gpu::Reduction{op.handle(),
                        format >= Format::binary16 ? Number::floating
                        : format >= Format::uint8  ? Number::unsigned_integer
                                                   : Number::signed_integer,
                        width};
}

bool run_kernel(const Op& op, const Buffer& left, const Buffer& right, const Buffer& out) {
  const std::optional<gpu::Reduction> reduction = reduction_for(op, *out.type);
  if (!reduction || out.bytes() < kShortestOnGpu) return false;
  gpu::Gpu* gpu = nullptr;
  for (const Buffer* buffer : {&left, &right, &out}) {
    const gpu::Allocation allocation = allocation_of(*buffer);
    const std::byte* const data = buffer->first_byte();
    // A kernel that overran would break the program's context, where a copy is only refused.
    if (!is_on_gpu(allocation.residence) ||
        reinterpret_cast<std::uintptr_t>(data) % reduction->width != 0 ||
        out.bytes() > allocation.size - (data - allocation.start)) {
      return false;
    }
    gpu::Gpu* const owner = &gpu::Gpu::of(allocation);
    if (gpu != nullptr && gpu != owner) return false;
    gpu = owner;
  }
  if (!gpu->has_kernel(*reduction)) return false;
  gpu->wait(gpu->submit([&] {
    gpu->context->reduce(gpu->stream, *reduction, left.first_byte(), right.first_byte(),
                         out.first_byte(), out.bytes() / reduction->width);
  }));
  return true;
}

}  // namespace

bool reduces_on(gpu::Gpu& gpu, const Op& op, const Datatype& type) {
  const std::optional<gpu::Reduction> reduction = reduction_for(op, type);
  return reduction && gpu.has_kernel(*reduction);
}

void reduce_with_gpu(const Op& op, const Buffer& left, const Buffer& right, const Buffer& out) {
  if (run_kernel(op, left, right, out)) return;
  // A predefined operation needs only the elements, however far apart they lie.
  const Datatype& type = op.is_predefined() ? *out.type->basic : *out.type;
  const auto count = static_cast<Count>(out.bytes()) / type.size;
  const HostImage in(count, type);
  const HostImage inout(count, type);
  copy_buffer(left, in.buffer(), out.bytes());
  copy_buffer(right, inout.buffer(), out.bytes());
  op.apply(in.buffer().base, inout.buffer().base, count, type);
  copy_buffer(inout.buffer(), out, out.bytes());
}

}  // namespace tern
