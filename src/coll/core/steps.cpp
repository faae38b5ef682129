#include "coll/core/steps.hpp"

#include <array>
#include <mutex>

#include "datatype/gpu_buffer.hpp"
#include "datatype/host_image.hpp"
#include "gpu/gpu.hpp"
#include "gpu/watch.hpp"

namespace tern::coll {

namespace {

class SpareBlocks {
 public:
  struct Block {
    std::byte* memory = nullptr;
    std::size_t length = 0;
  };

  // malloc reuses shorter ones by itself.
  static bool is_worth_keeping(std::size_t length) noexcept {
    return length >= 64 << 10 && length <= 33 << 20;
  }

  Block take(std::size_t length) noexcept {
    const std::scoped_lock lock(mutex_);
    for (Block& block : blocks_) {
      if (block.length >= length && block.length / 2 <= length) return std::exchange(block, {});
    }
    return {};
  }
  void give(Block block) noexcept {
    const std::scoped_lock lock(mutex_);
    auto* place = std::ranges::find(blocks_, nullptr, &Block::memory);
    if (place == blocks_.end()) place = &blocks_[evictions_++ % blocks_.size()];
    delete[] std::exchange(*place, block).memory;
  }
  void clear() noexcept {
    const std::scoped_lock lock(mutex_);
    for (Block& block : blocks_) delete[] std::exchange(block, {}).memory;
  }

 private:
  std::mutex mutex_;
  std::array<Block, 4> blocks_;
  std::size_t evictions_ = 0;
};

constinit SpareBlocks spare_blocks;

}  // namespace

void Steps::release_spare_memory() noexcept { spare_blocks.clear(); }

void Steps::Recycle::operator()(std::byte* block) const noexcept {
  SpareBlocks::is_worth_keeping(length) ? spare_blocks.give({block, length}) : delete[] block;
}

void* Steps::from_heap(std::size_t length) {
  SpareBlocks::Block block;
  if (SpareBlocks::is_worth_keeping(length)) block = spare_blocks.take(length);
  if (block.memory == nullptr) block = {new std::byte[length], length};
  std::unique_ptr<std::byte[], Recycle> owner(block.memory, {block.length});
  return blocks_.emplace_back(std::move(owner)).get();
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
