// What fastbox rings and queues carry: a header that nemesis does not interpret, and a payload.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "util/copy.hpp"
#include "util/cpu.hpp"

namespace tern::nemesis {

// Words with different writers lie this far apart, since processors fetch lines in pairs.
constexpr std::size_t kApart = 128;

// A ring or queue holds this many of its longest records, which sets the depth of the pipeline.
constexpr std::size_t kFragmentsPerLap = 8;

// Long data goes in fragments, so that the reader copies one out while the writer copies the next
// in. Each fragment has a fixed cost, and the first is not overlapped: a square root balances that.
constexpr std::size_t kShortestFragment = 4096;
constexpr std::size_t kLongestFragment = 32768;
constexpr std::size_t fragment_for(std::size_t total) {
  return std::clamp(std::size_t{1} << (std::bit_width(total) + 11) / 2, kShortestFragment,
                    kLongestFragment);
}

// Long data is quickest with this much between writer and reader: more than a core's own cache.
constexpr std::size_t kLongPipeline = std::size_t{1} << 20;

struct Header {
  std::uint32_t kind;  // below kKindLimit
  std::uint32_t target;
  std::int32_t source;
  std::int32_t tag;
};
static_assert(sizeof(Header) == 16);

constexpr std::uint32_t kKindLimit = 63;

// What shares a line with its header.
constexpr std::size_t kOneLinePayload = kLine - sizeof(Header);

using Bytes = std::span<const std::byte>;

constexpr std::size_t round_up(std::size_t length, std::size_t unit) {
  return (length + unit - 1) & ~(unit - 1);
}

// A record that starts near the end runs on into a spill area instead of wrapping round, so that
// every payload is in one piece.
constexpr std::size_t size_with_spill(std::size_t capacity) {
  return capacity + capacity / kFragmentsPerLap + kLine;
}

// For a payload that follows its header. The receiver polls the first line, so that is written
// last, in one go with the header.
[[gnu::always_inline]] inline void copy_first_line_last(std::byte* to, const std::byte* from,
                                                        std::size_t length) noexcept {
  if (length <= kOneLinePayload) return copy_bytes(to, from, length);
  copy_bytes(to + kOneLinePayload, from + kOneLinePayload, length - kOneLinePayload);
  std::atomic_signal_fence(std::memory_order_seq_cst);  // pairs with nothing: only for speed
  std::memcpy(to, from, kOneLinePayload);
}

}  // namespace tern::nemesis
