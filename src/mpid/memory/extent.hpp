// A stretch of the shared heap, or of the space beyond it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mpid/nemesis/record.hpp"

namespace tern::ch3 {

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  [[nodiscard]] std::uint64_t end() const noexcept { return offset + size; }
};

inline Extent between(std::uint64_t start, std::uint64_t end) noexcept {
  return {start, end > start ? end - start : 0};
}

inline Extent overlap(Extent one, Extent other) noexcept {
  return between(std::max(one.offset, other.offset), std::min(one.end(), other.end()));
}

inline Extent hull(Extent one, Extent other) noexcept {
  if (one.size == 0 || other.size == 0) return one.size == 0 ? other : one;
  return between(std::min(one.offset, other.offset), std::max(one.end(), other.end()));
}

inline Extent whole_within(Extent extent, std::uint64_t unit) noexcept {
  return between(nemesis::round_up(extent.offset, unit), extent.end() & ~(unit - 1));
}

inline Extent pages_under(Extent extent) noexcept {
  return between(extent.offset & ~(kPage - 1), nemesis::round_up(extent.end(), kPage));
}

// `next` starts no lower than any of the runs.
inline void append_joined(std::vector<Extent>& runs, Extent next) {
  if (runs.empty() || runs.back().end() < next.offset) {
    runs.push_back(next);
  } else {
    runs.back() = hull(runs.back(), next);
  }
}

}  // namespace tern::ch3
