// The blocks that a program has out of the shared heap, of one kind of memory. A freed block waits
// in a list for the next request of its size class, and joins its neighbours only when the lists
// and the pool beneath together would keep more than the allowance. All records are private.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "mpid/memory/heap_pool.hpp"

namespace tern::mpi {

class BlockPool {
 public:
  struct Block {
    std::byte* address;
    std::uint64_t size;  // as asked for; 0 while it waits in its list
    ch3::Extent place;   // with the room that it has to grow
    Block** list;        // null if it is too large to be kept
    Block* next_in_list = nullptr;
    Block* next_in_bucket = nullptr;
    bool has_huge_pages = false;
  };
  struct Grant {
    Block* block = nullptr;
    std::span<std::byte> used;  // the rest of the block is zeros
  };

  // Blocks are whole multiples of `grain`, and aligned to it. The heap must be mapped.
  BlockPool(ch3::SharedHeap& heap, ch3::MemoryKind kind, std::uint64_t grain);

  // These three change nothing that a fork reads but a block's size.
  // Null unless a live block starts there.
  [[nodiscard]] Block* find(const void* address) const noexcept {
    Block* block = buckets_[bucket_of(address)];
    while (block != nullptr && block->address != address) block = block->next_in_bucket;
    return block != nullptr && block->size != 0 ? block : nullptr;
  }
  // Null if no such block is waiting. `size` is above zero, here and below.
  Block* try_allocate(std::uint64_t size, std::uint64_t alignment) noexcept {
    // Taking a larger one keeps the lists short where sizes vary.
    for (Block*& list : std::span(&lists_[class_of(size)], kClassesPerDoubling)) {
      Block* const block = list;
      if (block == nullptr || (block->place.offset & (alignment - 1)) != 0) continue;
      list = block->next_in_list;
      block->size = size;
      listed_ -= weight_of(*block);
      return block;
    }
    return nullptr;
  }
  // False if it has to be release().
  bool try_release(Block& block) noexcept {
    const std::uint64_t listed = listed_ + weight_of(block);
    if (block.list == nullptr || listed + pool_.kept() > allowance_) return false;
    block.next_in_list = std::exchange(*block.list, &block);
    block.size = 0;
    listed_ = listed;
    return true;
  }

  // No block if the heap cannot give it.
  Grant allocate(std::uint64_t size, std::uint64_t alignment);
  void release(Block& block);
  // False if it would have to move, or would use less than half of its place.
  bool resize(Block& block, std::uint64_t size);
  // Gives the memory of the whole pages in a range back to the system. They then read as zeros.
  void discard(std::span<std::byte> range) const noexcept;
  // Keeps no freed memory from now on, or does so again.
  void set_keeping(bool keeping);

  [[nodiscard]] bool owns(std::span<const std::byte> range) const noexcept;
  // Both ascend. The units hold nothing of another pool's or rank's.
  [[nodiscard]] std::vector<ch3::Extent> live_pages() const;
  [[nodiscard]] std::vector<ch3::Extent> units() const { return pool_.units(); }
  [[nodiscard]] bool is_empty() const noexcept { return count_ == 0; }
  // In the child of a fork, whose blocks are private copies. It can free them, and gets no more.
  void leave_to_parent() noexcept;

 private:
  // The memory that it holds on to in a list: the smallest may be the last in its page.
  static std::uint64_t weight_of(const Block& block) noexcept {
    return std::max<std::uint64_t>(block.place.size, kPage);
  }
  // A class is a size's four leading bits, in cache lines, so at most a ninth of a new block is
  // spare.
  static constexpr std::size_t kClassesPerDoubling = 8;
  static int shift_of(std::uint64_t size) noexcept {
    return static_cast<int>(std::bit_width((size - 1) / kLine | kClassesPerDoubling)) - 4;
  }
  static std::size_t class_of(std::uint64_t size) noexcept {
    return shift_of(size) * kClassesPerDoubling + ((size - 1) / kLine >> shift_of(size));
  }
  [[nodiscard]] std::size_t bucket_of(const void* address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15 >> bucket_shift_;
  }

  std::optional<ch3::HeapPool::Grant> take_place(std::uint64_t capacity, std::uint64_t alignment);
  [[nodiscard]] Block** list_for(std::uint64_t size) noexcept;
  [[nodiscard]] std::uint64_t capacity_for(std::uint64_t size) noexcept;
  // Counts it against the cap, and commits it if need be. Gives it up if either fails.
  bool secure(ch3::Extent place);
  void link(Block& block) noexcept;
  void widen_buckets();
  ch3::Extent forget(Block& block) noexcept;
  void empty_lists();

  std::uint64_t allowance_;
  std::uint64_t listed_ = 0;  // the weight of the lists
  std::vector<Block*> buckets_;
  int bucket_shift_;
  std::size_t count_ = 0;  // of blocks, live or listed
  ch3::SharedHeap& heap_;
  ch3::HeapPool pool_;
  const std::uint64_t grain_;
  const bool must_commit_;
  bool in_child_ = false;
  std::array<Block*, 64 * kClassesPerDoubling> lists_{};
};

}  // namespace tern::mpi
