// Memfds and their mappings. Pages cost nothing until committed or touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "util/descriptor.hpp"

namespace tern::nemesis {

// Grows a memfd to `size` if it is smaller. Throws MPI_ERR_NO_MEM if that is refused.
void grow(int file, std::uint64_t size);

// Backs a range of a memfd with memory. False, with errno set, if there is none.
[[nodiscard]] bool allocate_pages(int file, std::uint64_t offset, std::size_t size) noexcept;

// A mapped range of a memfd, which is left out of core dumps.
class Mapping {
 public:
  enum class Access : std::uint8_t { none, full };

  Mapping() = default;
  // `offset` is whole pages and `alignment` a power of two. Throws MPI_ERR_NO_MEM if refused.
  Mapping(int file, std::uint64_t offset, std::size_t size, std::size_t alignment = 1,
          Access access = Access::full);
  Mapping(Mapping&& other) noexcept : range_(std::exchange(other.range_, {})) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(range_, other.range_);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] std::byte* base() const noexcept { return range_.data(); }

 private:
  std::span<std::byte> range_;
};

// A memfd, mapped from its start.
class SharedMemory {
 public:
  // Grows the file to `size` if it is smaller, and maps it. Throws if either is refused.
  SharedMemory(Descriptor file, std::size_t size);

  [[nodiscard]] std::byte* base() const noexcept { return mapping_.base(); }
  [[nodiscard]] int file() const noexcept { return file_.get(); }
  // Keeps the mapping; commit() is then no longer possible.
  void close_file() noexcept { file_ = {}; }

  // Backs a part with memory now, so that a shortage is an answer and not a signal later.
  [[nodiscard]] bool commit(std::span<std::byte> part) const noexcept;

 private:
  Descriptor file_;
  Mapping mapping_;
};

// Maps pages in one go, which is cheaper than a fault for each. False, with errno set, if it could
// not; kernels before 5.14 never can, and say EINVAL.
bool prefault(std::span<std::byte> pages) noexcept;

}  // namespace tern::nemesis
