// A block of the shared heap that a window takes as it needs it. Whatever uses one can do without.
#pragma once

#include "mpid/ch3/memory.hpp"

namespace tern::rma {

// All but data() and offset() need the library lock.
class SharedBlock {
 public:
  SharedBlock() = default;
  // `size` is whole cache lines, which have no memory yet. It is empty if the heap has no room.
  SharedBlock(std::size_t size, std::size_t alignment) noexcept;
  SharedBlock& operator=(SharedBlock&& other) noexcept {
    std::swap(extent_, other.extent_);
    std::swap(data_, other.data_);
    return *this;
  }
  ~SharedBlock();

  // Whether that much more would leave the heap to the program, for a block that only adds speed.
  static bool affordable(std::size_t size) noexcept;

  // Backs the bytes from `first` up to `end`. False if it is empty, or there is no memory for them.
  [[nodiscard]] bool commit(std::size_t first, std::size_t end) const noexcept;

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  // What another rank gives to SharedHeap::address_of.
  [[nodiscard]] std::uint64_t offset() const noexcept { return extent_.offset; }

 private:
  ch3::Extent extent_;
  std::byte* data_ = nullptr;
};

}  // namespace tern::rma
