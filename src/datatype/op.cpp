#include "datatype/op.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "datatype/copy_loops.hpp"
#include "datatype/cursor.hpp"
#include "datatype/gpu_buffer.hpp"
#include "datatype/gpu_reduce.hpp"
#include "datatype/host_image.hpp"
#include "gpu/gpu.hpp"
#include "util/cpu.hpp"

namespace tern {
namespace {

// Scattered elements are reduced in packed form, a piece at a time.
[[gnu::noinline]] void reduce_scattered(Kernel kernel, const Buffer& in, const Buffer& inout) {
  constexpr std::size_t kStagingBytes = 4096;
  std::array<std::byte, kStagingBytes> left;
  std::array<std::byte, kStagingBytes> right;
  const std::size_t most = kStagingBytes - kStagingBytes % in.type->basic->size;
  Cursor source(in);
  Cursor target(inout);
  for (std::size_t done = 0; done < in.bytes(); done += most) {
    const std::size_t piece = std::min(most, in.bytes() - done);
    source.pack(left.data(), piece);
    target.pack(right.data(), piece);
    kernel(left.data(), right.data(), right.data(), piece);
    target.seek(done);
    target.unpack(right.data(), piece);
  }
}

// Keeps a type's handle valid while it lasts. The user may free the type of a reduction that is
// still in progress, and the user's function is given that handle.
class LentHandle {
 public:
  explicit LentHandle(const Datatype& type) noexcept
      : freed_(type.user_references == 0 ? Datatype::find(type.handle()) : nullptr) {
    if (freed_ != nullptr) ++freed_->user_references;
  }
  LentHandle(const LentHandle&) = delete;
  LentHandle& operator=(const LentHandle&) = delete;
  ~LentHandle() {
    if (freed_ != nullptr) --freed_->user_references;
  }

 private:
  Datatype* freed_;
};

std::optional<gpu::Reduction> reduction_for(const Op& op, const Datatype& type) noexcept {
  return op.kernel(type) != nullptr ? gpu_reduction(op.handle(), *type.basic) : std::nullopt;
}

}  // namespace

Op::Op(MPI_Op predefined_handle, const char* name)
    : commutative(predefined_handle != MPI_REPLACE && predefined_handle != MPI_NO_OP),
      name_(name),
      kernels_(kMostPredefinedTypes) {
  predefine(predefined_handle);
}

void Op::learn(Scalar scalar) noexcept {
  kernels_[scalar.number] = find_kernel(handle(), scalar, has_wide_vectors());
}

Kernel Op::packed_kernel(const Datatype& type) const noexcept {
  return type.basic != nullptr ? kernels_[type.basic->scalar.number] : nullptr;
}

void Op::check(const Datatype& type) const {
  if (!is_predefined() || packed_kernel(type) != nullptr) [[likely]] {
    return;
  }
  if (!commutative) {
    fail(MPI_ERR_OP, "{} is only for one-sided accumulation; choose another operation", name_);
  }
  if (type.size == 0) return;
  if (type.basic == nullptr) {
    fail(MPI_ERR_OP,
         "{} is not defined on a datatype that mixes basic types; make an operation with "
         "MPI_Op_create",
         name_);
  }
  fail(MPI_ERR_OP, "{} is not defined on {}; choose another datatype or operation", name_,
       type.basic->describe());
}

Kernel Op::kernel(const Datatype& type) const noexcept {
  return is_predefined() && type.contiguous ? packed_kernel(type) : nullptr;
}

void Op::apply(const void* in, void* inout, Count count, const Datatype& type) const {
  if (count == 0) return;
  const Buffer source(in, count, type);
  const Buffer target(inout, count, type);
  if (on_gpu(source) || on_gpu(target)) return reduce_with_gpu(*this, source, target, target);
  if (!is_predefined()) return call_user(in, inout, count, type);
  const Kernel reduce = packed_kernel(type);
  if (reduce == nullptr) return check(type);
  if (type.contiguous) {
    reduce(source.first_byte(), target.first_byte(), target.first_byte(), target.bytes());
  } else if (const Kernel padded = find_padded_kernel(handle(), type.given_handle())) {
    padded(in, inout, inout, count * type.extent);
  } else {
    reduce_scattered(reduce, source, target);
  }
}

void Op::call_user(const void* in, void* inout, Count count, const Datatype& type) const {
  const LentHandle lent(type);
  // The function gets copies of the count and the handle, since it may overwrite them.
  const auto call = [&](auto function, auto piece, Aint offset) {
    void* const from = byte_at(reinterpret_cast<Aint>(in) + offset);
    void* const to = byte_at(reinterpret_cast<Aint>(inout) + offset);
    MPI_Datatype type_handle = type.handle();
    if (adapter == nullptr) return function(from, to, &piece, &type_handle);
    adapter(reinterpret_cast<void (*)()>(function), from, to, &piece, type_handle);
  };
  if (large_function_ != nullptr) return call(large_function_, count, 0);
  for (Count done = 0; done < count; done += INT_MAX) {
    call(function_, static_cast<int>(std::min<Count>(INT_MAX, count - done)), done * type.extent);
  }
}

bool reduces_on(gpu::Gpu& gpu, const Op& op, const Datatype& type) {
  const std::optional<gpu::Reduction> reduction = reduction_for(op, type);
  return reduction && gpu.has_kernel(*reduction);
}

void reduce_with_gpu(const Op& op, const Buffer& left, const Buffer& right, const Buffer& out) {
  const std::optional<gpu::Reduction> reduction = reduction_for(op, *out.type);
  if (reduction && run_gpu_kernel(*reduction, left, right, out)) return;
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
