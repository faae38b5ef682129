// Cross-memory attach: reading or writing another rank's memory with one copy, where the kernel
// allows it.
#pragma once

#include <sys/uio.h>

#include "mpid/nemesis/segment.hpp"

namespace tern::nemesis {

// Lets the descendants of `ptracer` reach this rank, and tells them how to recognise it.
void offer_own_memory(const Segment& segment, int ptracer);

// Each call gives false if the kernel refuses, now or before, and may then have copied a part.
class CrossMemory {
 public:
  enum class Direction : std::uint8_t { read, write };

  [[nodiscard]] bool refused() const noexcept { return access_ == Access::refused; }
  bool read(const RankState& owner, std::uint64_t address, std::span<std::byte> to) noexcept;
  // Between up to IOV_MAX runs there, which it uses up, and their packed form here.
  bool copy(const RankState& owner, Direction direction, std::span<iovec> runs,
            std::byte* packed) noexcept;

 private:
  enum class Access : std::uint8_t { untried, allowed, refused };
  Access access_ = Access::untried;
};

}  // namespace tern::nemesis
