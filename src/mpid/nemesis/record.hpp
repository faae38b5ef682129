// What fastbox rings and queues carry: a header that nemesis does not interpret, and a payload.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace tern::nemesis {

constexpr std::size_t kLine = 64;
// Words with different writers lie this far apart, since processors fetch lines in pairs.
constexpr std::size_t kApart = 128;
constexpr std::size_t kPage = 4096;

// A ring or queue holds this many of its longest records, which sets the depth of the pipeline.
constexpr std::size_t kFragmentsPerLap = 8;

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

template <std::size_t kWidth>
[[gnu::always_inline]] inline void copy_both_ends(std::byte* to, const std::byte* from,
                                                  std::size_t length) noexcept {
  std::memcpy(to, from, kWidth);
  std::memcpy(to + length - kWidth, from + length - kWidth, kWidth);
}

// memcpy, without a call for the lengths where a call would cost more than the copy.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from,
                                              std::size_t length) noexcept {
  if (length <= 16) {
    if (length >= 8) {
      copy_both_ends<8>(to, from, length);
    } else if (length >= 4) {
      copy_both_ends<4>(to, from, length);
    } else if (length != 0) {
      to[0] = from[0];
      to[length / 2] = from[length / 2];
      to[length - 1] = from[length - 1];
    }
  } else if (length <= 32) {
    copy_both_ends<16>(to, from, length);
  } else if (length <= 64) {
    copy_both_ends<32>(to, from, length);
  } else {
    std::memcpy(to, from, length);
  }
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
