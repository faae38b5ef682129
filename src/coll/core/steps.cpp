#include "coll/core/steps.hpp"

#include "datatype/gpu_buffer.hpp"
#include "datatype/host_image.hpp"
#include "gpu/gpu.hpp"
#include "gpu/watch.hpp"

namespace tern::coll {

void* Steps::from_heap(std::size_t length) {
  return blocks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(length)).get();
}

void* Steps::allocate(std::size_t length) {
  std::size_t padded = (length + kAlignment - 1) / kAlignment * kAlignment;
  // Strictly less, so that an empty buffer has an address too.
  if (padded < storage_.size()) {
    void* memory = storage_.data();
    storage_ = storage_.subspan(padded);
    return memory;
  }
  padded += kAlignment;
  void* memory = from_heap(padded);
  return std::align(kAlignment, length, memory, padded);
}

// Null if the data is better kept on the host, or must be.
[[gnu::noinline]] void* Steps::from_gpu(std::size_t length) {
  gpu::Allocation allocation = allocation_of(call->send);
  if (!is_on_gpu(allocation.residence)) allocation = allocation_of(call->receive);
  if (!is_on_gpu(allocation.residence)) return nullptr;
  gpu::Gpu& gpu = gpu::Gpu::of(allocation);
  if (call->op != nullptr && !reduces_on(gpu, *call->op, *call->send.type)) return nullptr;
  return gpu_blocks_.emplace_back(gpu.scratch.try_take(length)).data();
}

void* Steps::allocate_data(std::size_t length) {
  // Shorter messages are eager, and so pass through the host anyway.
  constexpr std::size_t kLongestOnHost = 128 << 10;
  void* const memory = length > kLongestOnHost && call != nullptr && gpu::may_be_in_use()
                           ? from_gpu(length)
                           : nullptr;
  return memory != nullptr ? memory : allocate(length);
}

Spares Steps::spares(int buffers, Count count, const Datatype& type) {
  if (count == 0) return {{allocate(0), 0, type}, 0};
  const auto [low, high] = room_for(count, type, kAlignment);
  const Aint apart = high - low;
  return {{displaced(allocate_data(buffers * apart), -low), count, type}, apart};
}

}  // namespace tern::coll
