// Pinned or device memory for Tern's own use. Blocks are kept for reuse, since getting one from the
// driver is slow and giving it back waits for the program's streams.
#pragma once

#include <map>
#include <memory>

#include "gpu/open_context.hpp"

namespace tern::gpu {

class BlockPool;

// Its owner must see to it that no stream still uses it when it is destroyed.
class Block {
 public:
  Block() = default;
  Block(BlockPool& pool, std::byte* start, std::size_t size) noexcept
      : start_(start, {&pool, size}) {}

  [[nodiscard]] std::byte* data() const noexcept { return start_.get(); }
  [[nodiscard]] std::uint32_t* words() const noexcept {
    return reinterpret_cast<std::uint32_t*>(data());
  }
  explicit operator bool() const noexcept { return data() != nullptr; }

 private:
  struct GiveBack {
    void operator()(std::byte* start) const noexcept;
    BlockPool* pool;
    std::size_t size;
  };

  std::unique_ptr<std::byte, GiveBack> start_;
};

class BlockPool {
 public:
  BlockPool(OpenContext& gpu, Residence residence) noexcept : gpu_(gpu), residence_(residence) {}

  // Empty if there is no such memory.
  Block try_take(std::size_t length);
  Block take(std::size_t length);

 private:
  friend class Block;

  void give_back(std::byte* start, std::size_t size) noexcept;
  void shrink_to(std::size_t most);

  OpenContext& gpu_;
  Residence residence_;
  std::multimap<std::size_t, std::byte*> vacant_;  // by size
  std::size_t vacant_bytes_ = 0;                   // in blocks that are whole allocations
  std::byte* slab_ = nullptr;                      // short blocks are cut from its end
  std::size_t slab_left_ = 0;
};

}  // namespace tern::gpu
