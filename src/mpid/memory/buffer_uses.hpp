// Moves buffers of long messages onto huge pages once they have proved to be used again and again.
// Copies then miss the TLB less, and cross-memory attach pins a page for each 2 MiB. The kernel
// keeps the memory's meaning whatever the program has done with it, so a stale count costs only
// time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tern::ch3 {

class BufferUses {
 public:
  // For private memory. Says whether most of it has been moved.
  bool count(std::span<const std::byte> buffer) noexcept;

 private:
  // Buffers that start in one huge page.
  struct Entry {
    std::uintptr_t first_page = 0;
    std::size_t pages = 0;
    std::uint64_t bytes = 0;  // that have been copied
    std::uint64_t next_move = 0;
    bool moved = false;
  };

  std::array<Entry, 32> entries_{};
  std::size_t oldest_ = 0;
};

}  // namespace tern::ch3
