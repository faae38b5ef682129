// On AMD's Zen 3, the string instruction that memcpy uses runs at a tenth of its speed when the
// destination lies 1 to 31 bytes further into its page than the source. That is where malloc puts
// a large block, and Tern's buffers start on a page. So there, long copies use vectors.

#include "util/copy.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "util/cpu.hpp"

namespace tern {
namespace {

constexpr std::size_t kShortestString = 64 << 10;
constexpr std::size_t kVector = kLine / 2;
using Vector [[gnu::vector_size(kVector)]] = long long;

// Copies two lines that lie `apart`, and loads both before it stores either.
[[gnu::always_inline]] inline void copy_two_lines(std::byte* to, const std::byte* from,
                                                  std::size_t apart) noexcept {
  const std::size_t places[] = {0, kVector, apart, apart + kVector};
  Vector vectors[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) std::memcpy(&vectors[i], from + places[i], kVector);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    // Pairs with nothing: it keeps the two stores to a line together, which is quicker.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memcpy(to + places[i], &vectors[i], kVector);
  }
}

// Both halves advance together, since the prefetcher feeds two streams a quarter faster than one.
TERN_WIDE_VECTORS void copy_by_halves(std::byte* to, const std::byte* from,
                                      std::size_t length) noexcept {
  const auto destination = reinterpret_cast<std::uintptr_t>(to);
  const std::size_t head = -destination % kLine;
  const std::size_t half = (length - head) / (2 * kLine) * kLine;
  // A load waits for an earlier store to the same place in any page, so loads must lead stores.
  const bool backwards =
      (destination - reinterpret_cast<std::uintptr_t>(from) - 1) % kPage < kPage / 2;
  const std::size_t step = backwards ? -kLine : kLine;
  for (std::size_t at = backwards ? half - kLine : 0; at < half; at += step) {
    copy_two_lines(to + head + at, from + head + at, half);
  }
  if (head != 0) copy_two_lines(to, from, 0);
  if (head + 2 * half != length) {
    copy_two_lines(to + length - 2 * kLine, from + length - 2 * kLine, kLine);
  }
}

// False until the library's constructors have run, which is only slower.
const bool vectors_are_quicker = is_amd() && has_wide_vectors();

std::size_t half_of_last_cache() noexcept {
  const long size = sysconf(_SC_LEVEL3_CACHE_SIZE);
  return size > 0 ? size / 2 : SIZE_MAX;
}

}  // namespace

const std::size_t shortest_uncached_message = half_of_last_cache();

void copy_past_caches(std::byte* to, const std::byte* from, std::size_t length) noexcept {
  const std::size_t head = std::min(-reinterpret_cast<std::uintptr_t>(to) % kLine, length);
  const std::size_t end = head + (length - head) / kLine * kLine;
  std::memcpy(to, from, head);
  copy_streaming(to + head, from + head, end - head);
  std::memcpy(to + end, from + end, length - end);
  finish_streaming();
}

void copy_long(std::byte* to, const std::byte* from, std::size_t length) noexcept {
  const bool apart = to >= from + length || from >= to + length;
  // Well beyond the first cache, the string instruction at its best is ahead by a few percent.
  const bool suits_string = length >= kShortestString && (to - from) % std::ptrdiff_t{kLine} == 0;
  if (vectors_are_quicker && apart && !suits_string) return copy_by_halves(to, from, length);
  std::memmove(to, from, length);
}

}  // namespace tern
