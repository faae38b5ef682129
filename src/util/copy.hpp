// Copying users' data. Nothing need be aligned.
#pragma once

#include <cstddef>
#include <cstring>

namespace tern {

// From this length the C library's memcpy may use the processor's string instruction.
constexpr std::size_t kShortestLongCopy = 2048;

// For kShortestLongCopy bytes or more. The ranges may overlap.
void copy_long(std::byte* to, const std::byte* from, std::size_t length) noexcept;

// From this length a message would not stay in the caches, so its parts are quicker with
// copy_past_caches, which does not read the lines that it overwrites.
extern const std::size_t shortest_uncached_message;
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t length) noexcept;

// memmove, but quick at every alignment.
[[gnu::always_inline]] inline void copy_overlapping(std::byte* to, const std::byte* from,
                                                    std::size_t length) noexcept {
  if (length >= kShortestLongCopy) return copy_long(to, from, length);
  // Not memcpy, for which a compiler that knows a bound emits the string instruction itself.
  std::memmove(to, from, length);
}

// Copies kWidth to 2 * kWidth bytes as two moves, which may overlap.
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
    copy_overlapping(to, from, length);
  }
}

inline void copy_part_of(std::size_t message, std::byte* to, const std::byte* from,
                         std::size_t length) noexcept {
  message >= shortest_uncached_message ? copy_past_caches(to, from, length)
                                       : copy_bytes(to, from, length);
}

}  // namespace tern
