#include "mpi/rma/shared_block.hpp"

#include "mpi/memory/room.hpp"
#include "mpid/memory/heap_pool.hpp"

namespace tern::rma {
namespace {

constexpr std::uint64_t kFreedBlockBytesKept = 256 << 10;
constexpr std::uint64_t kAffordableBytes = 128 << 20;

std::uint64_t block_bytes = 0;

// Never destroyed: exit handlers may free windows.
ch3::HeapPool& block_pool() {
  static ch3::HeapPool& pool =
      *new ch3::HeapPool(ch3::shared_heap(), ch3::MemoryKind::win_allocate,
                         ch3::shared_heap().cache_allowance(kFreedBlockBytesKept));
  return pool;
}

}  // namespace

SharedBlock::SharedBlock(std::size_t size, std::size_t alignment) noexcept {
  ch3::SharedHeap& heap = ch3::shared_heap();
  if (!heap.open() || !heap.charge(size)) return;
  error_of([&] {
    if (const auto grant = block_pool().allocate(size, alignment)) extent_ = grant->block;
  });
  if (extent_.size == 0) {
    heap.refund(size);
    return;
  }
  data_ = heap.address_of(extent_.offset, size);
  block_bytes += size;
}

SharedBlock::~SharedBlock() {
  if (extent_.size == 0) return;
  block_bytes -= extent_.size;
  ch3::shared_heap().refund(extent_.size);
  error_of([&] { block_pool().release(extent_); });
}

bool SharedBlock::affordable(std::size_t size) noexcept {
  return block_bytes + size <= ch3::shared_heap().cache_allowance(kAffordableBytes);
}

bool SharedBlock::commit(std::size_t first, std::size_t end) const noexcept {
  return data_ != nullptr && error_of([&] { mpi::require_room(end - first); }) == MPI_SUCCESS &&
         ch3::shared_heap().commit_pages({extent_.offset + first, end - first}, data_ + first);
}

}  // namespace tern::rma
