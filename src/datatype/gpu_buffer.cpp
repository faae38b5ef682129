#include "datatype/gpu_buffer.hpp"

#include "datatype/copy_loops.hpp"
#include "datatype/stripes.hpp"

namespace tern {

gpu::Allocation allocation_of(Buffer buffer) noexcept try {
  if (gpu::driver() == nullptr || buffer.bytes() == 0) return {};
  if (buffer.base != MPI_BOTTOM || buffer.contiguous()) {
    return gpu::allocation_at(buffer.first_byte());
  }
  StripeWalk walk(*buffer.type, 1, 0);
  for (Count rest = buffer.type->size; rest != 0;) {
    rest -= walk.next(rest, 1);
    for (const Stripe& stripe : walk.piece()) {
      for (const Count run : {Count{0}, stripe.count - 1}) {
        const auto found = gpu::allocation_at(byte_at(stripe.offset + run * stripe.stride));
        if (is_on_gpu(found.residence)) return found;
      }
    }
  }
  return {};
} catch (const std::bad_alloc&) {
  return gpu::allocation_at(buffer.first_byte());
}

}  // namespace tern
