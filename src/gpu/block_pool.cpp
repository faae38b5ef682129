#include "gpu/block_pool.hpp"

#include <bit>

#include "util/error.hpp"

namespace tern::gpu {
namespace {

constexpr std::size_t kSmallestBlock = 256;
// The unit in which drivers allocate. Shorter blocks share one, and are never freed.
constexpr std::size_t kSlab = 2 << 20;
constexpr std::size_t kMostVacantBytes = 256 << 20;

// Sizes are few, so that blocks are reused, and waste at most an eighth of a long one.
std::size_t size_for(std::size_t length) noexcept {
  if (length <= kSlab) return std::bit_ceil(std::max(length, kSmallestBlock));
  const std::size_t step = std::max(kSlab, std::bit_floor(length) / 8);
  return (length + step - 1) / step * step;
}

}  // namespace

void Block::GiveBack::operator()(std::byte* start) const noexcept { pool->give_back(start, size); }

Block BlockPool::try_take(std::size_t length) {
  const std::size_t size = size_for(length);
  if (const auto found = vacant_.find(size); found != vacant_.end()) {
    if (size >= kSlab) vacant_bytes_ -= size;
    return {*this, vacant_.extract(found).mapped(), size};
  }
  if (size > slab_left_ || size == kSlab) {
    std::byte* start = gpu_.context->allocate(residence_, std::max(size, kSlab));
    if (start == nullptr) {
      shrink_to(0);
      start = gpu_.context->allocate(residence_, std::max(size, kSlab));
    }
    if (start == nullptr || size >= kSlab) return {*this, start, size};
    slab_ = start;
    slab_left_ = kSlab;
  }
  slab_left_ -= size;
  return {*this, slab_ + slab_left_, size};
}

Block BlockPool::take(std::size_t length) {
  Block block = try_take(length);
  if (block) return block;
  fail(MPI_ERR_NO_MEM, "the GPU's driver has no {} bytes of {} memory to stage a buffer; free some",
       length, residence_ == Residence::pinned ? "pinned" : "device");
}

void BlockPool::give_back(std::byte* start, std::size_t size) noexcept try {
  vacant_.emplace(size, start);
  if (size >= kSlab) vacant_bytes_ += size;
  shrink_to(kMostVacantBytes);
} catch (const std::exception&) {
  // The block stays with the driver until exit.
}

void BlockPool::shrink_to(std::size_t most) {
  if (vacant_bytes_ <= most || !gpu_.idle()) return;
  while (vacant_bytes_ > most) {
    const auto longest = vacant_.extract(std::prev(vacant_.end()));
    vacant_bytes_ -= longest.key();
    gpu_.context->free(residence_, longest.mapped());
  }
}

}  // namespace tern::gpu
