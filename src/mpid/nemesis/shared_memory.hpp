// A mapped memfd. Pages cost nothing until committed or touched.
#pragma once

#include <cstddef>
#include <span>

#include "util/descriptor.hpp"

namespace tern::nemesis {

class SharedMemory {
 public:
  // Grows the file to `size` if it is smaller, and maps it. Throws if either is refused.
  SharedMemory(Descriptor file, std::size_t size);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  [[nodiscard]] std::byte* base() const noexcept { return base_; }
  [[nodiscard]] int file() const noexcept { return file_.get(); }
  // Keeps the mapping; commit() is then no longer possible.
  void close_file() noexcept { file_ = {}; }

  // Backs a part with memory now, so that a shortage is an answer and not a signal later.
  [[nodiscard]] bool commit(std::span<std::byte> part) const noexcept;

 private:
  Descriptor file_;
  std::byte* base_ = nullptr;
  std::size_t size_;
};

// Maps committed pages in one go, which is cheaper than a fault for each.
void prefault(std::span<std::byte> pages) noexcept;

}  // namespace tern::nemesis
