// Cross-memory attach: reading another rank's memory with one copy, where the kernel allows it.
#pragma once

#include "mpid/nemesis/segment.hpp"

namespace tern::nemesis {

// Lets the descendants of `ptracer` read this rank, and tells them how to recognise it.
void offer_own_memory(const Segment& segment, int ptracer);

class CrossMemory {
 public:
  // False if the kernel refuses, now or before; `to` may then be partly written.
  bool read(const RankState& owner, std::uint64_t address, std::span<std::byte> to) noexcept;

 private:
  enum class Access : std::uint8_t { untried, allowed, refused };
  Access access_ = Access::untried;
};

}  // namespace tern::nemesis
