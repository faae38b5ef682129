#include "datatype/copy_loops.hpp"

#include <utility>

#include "util/cpu.hpp"

namespace tern {
namespace {

// Each of these copies one block.
template <Count kLength>
struct Exactly {
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, kLength); }
};

template <Count kWidth>
struct UpToTwice {
  void operator()(std::byte* to, const std::byte* from) const {
    copy_both_ends<kWidth>(to, from, length);
  }
  Count length;
};

struct AnyLength {
  void operator()(std::byte* to, const std::byte* from) const { copy_bytes(to, from, length); }
  Count length;
};

// Calls `loop` with the best copier for blocks of that length.
template <class Loop>
void with_copier(Count length, Loop loop) {
  if (length == 8) return loop(Exactly<8>{});
  if (length == 4) return loop(Exactly<4>{});
  if (length == 16) return loop(Exactly<16>{});
  if (length == 1) return loop(Exactly<1>{});
  if (length == 2) return loop(Exactly<2>{});
  if (length < 4) return loop(UpToTwice<2>{length});
  if (length < 8) return loop(UpToTwice<4>{length});
  if (length < 16) return loop(UpToTwice<8>{length});
  if (length <= 32) return loop(UpToTwice<16>{length});
  if (length <= 64) return loop(UpToTwice<32>{length});
  if (length <= 128) return loop(UpToTwice<64>{length});
  loop(AnyLength{length});
}

// Packed data usually goes to lines that another core has just read, and a store waits for its
// line in a queue of fixed length. So small blocks are gathered into few, wide stores, and lines
// are asked for ahead of time.
constexpr Count kVectorBytes = 32;
constexpr Count kLinesAhead = 8;

template <class Word>
[[gnu::always_inline]] inline Word load(const std::byte* from) {
  Word word;
  std::memcpy(&word, from, sizeof word);
  return word;
}

// Fills `lines` lines with blocks of kWords words, one word to a lane.
template <class Word, Count kWords, Count... kLanes>
TERN_WIDE_VECTORS void gather(std::byte* to, const std::byte* from, Aint stride, Count lines,
                              std::integer_sequence<Count, kLanes...> /*lanes*/) {
  using Vector [[gnu::vector_size(kVectorBytes)]] = Word;
  constexpr Count kBlocks = sizeof...(kLanes) / kWords;
  for (; lines > 0; --lines) {
    if (lines > kLinesAhead) prefetch_for_write(to + kLinesAhead * kLine);
#pragma GCC unroll 2
    for (std::size_t i = 0; i < kLine / kVectorBytes;
         ++i, to += kVectorBytes, from += kBlocks * stride) {
      const Vector vector{
          load<Word>(from + kLanes / kWords * stride + kLanes % kWords * sizeof(Word))...};
      std::memcpy(to, &vector, kVectorBytes);
    }
  }
}

// Packs whole lines, and returns how many blocks that was.
template <class Word, Count kWords = 1>
Count gather_lines(std::byte* to, const std::byte* from, Aint stride, Count count) {
  constexpr Count kBlocksInLine = kLine / (kWords * sizeof(Word));
  gather<Word, kWords>(to, from, stride, count / kBlocksInLine,
                       std::make_integer_sequence<Count, kVectorBytes / sizeof(Word)>{});
  return count - count % kBlocksInLine;
}

Count gather_if_small(std::byte* to, const std::byte* from, Aint stride, Count length,
                      Count count) {
  if (length == 8) return gather_lines<std::uint64_t>(to, from, stride, count);
  if (length == 4) return gather_lines<std::uint32_t>(to, from, stride, count);
  if (length == 16) return gather_lines<std::uint64_t, 2>(to, from, stride, count);
  return 0;
}

}  // namespace

void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                  Count length, Count count) noexcept {
  const bool packs_lines =
      to_stride == length && count * length >= kLinesAhead * Count{kLine} && has_wide_vectors();
  const Count done = packs_lines ? gather_if_small(to, from, from_stride, length, count) : 0;
  with_copier(length, [=](auto copy) {
#pragma GCC unroll 4
    for (Count i = done; i < count; ++i) copy(to + i * to_stride, from + i * from_stride);
  });
}

void pack_indexed(std::byte* packed, Aint origin, const Aint* offsets, Count length,
                  Count count) noexcept {
  with_copier(length, [=](auto copy) {
#pragma GCC unroll 2
    for (Count i = 0; i < count; ++i) copy(packed + i * length, byte_at(origin + offsets[i]));
  });
}

void unpack_indexed(const std::byte* packed, Aint origin, const Aint* offsets, Count length,
                    Count count) noexcept {
  with_copier(length, [=](auto copy) {
#pragma GCC unroll 2
    for (Count i = 0; i < count; ++i) copy(byte_at(origin + offsets[i]), packed + i * length);
  });
}

}  // namespace tern
