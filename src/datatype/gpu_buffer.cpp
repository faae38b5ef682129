#include "datatype/gpu_buffer.hpp"

#include "datatype/copy_loops.hpp"
#include "datatype/stripes.hpp"

namespace tern {

gpu::Allocation allocation_of(Buffer buffer) noexcept try {
  if (gpu::driver() == nullptr || buffer.bytes() == 0) return {};
  const gpu::Allocation first = gpu::allocation_at(buffer.first_byte());
  if (buffer.contiguous() || is_on_gpu(first.residence)) return first;
  // Only parts that lie this far apart are likely to have a third allocation between them.
  constexpr Aint kFarApart = 1 << 30;
  if (buffer.type->true_extent < kFarApart) {
    const auto last = gpu::allocation_at(buffer.first_byte() + buffer.type->true_extent - 1);
    if (is_on_gpu(last.residence)) return last;
    if (buffer.base != MPI_BOTTOM) return first;
  }
  StripeWalk walk(*buffer.type, 1, reinterpret_cast<Aint>(buffer.base));
  for (Count rest = buffer.type->size; rest != 0;) {
    rest -= walk.next(rest, 1);
    for (const Stripe& stripe : walk.piece()) {
      for (const Count run : {Count{0}, stripe.count - 1}) {
        const auto found = gpu::allocation_at(byte_at(stripe.offset + run * stripe.stride));
        if (is_on_gpu(found.residence)) return found;
      }
    }
  }
  return first;
} catch (const std::bad_alloc&) {
  return gpu::allocation_at(buffer.first_byte());
}

}  // namespace tern
