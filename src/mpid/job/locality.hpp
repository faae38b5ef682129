// Where on its host a process was bound when it started MPI.
#pragma once

#include <cstdint>

namespace tern::ch3 {

struct Locality {
  // A host with no more ranks is not worth dividing, nor loading hwloc for.
  static constexpr int kMostUndivided = 8;

  // Nowhere if hwloc cannot be had.
  static Locality of_binding() noexcept;

  // As one word, which is not 0.
  [[nodiscard]] std::uint32_t packed() const noexcept { return (numa + 1U) << 16 | l3; }
  static Locality unpacked(std::uint32_t word) noexcept {
    return {static_cast<std::uint16_t>((word >> 16) - 1), static_cast<std::uint16_t>(word)};
  }

  // Numbered from 1. 0 for a process that is not bound within one.
  std::uint16_t numa = 0;
  std::uint16_t l3 = 0;
};

}  // namespace tern::ch3
