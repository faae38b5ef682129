#include "datatype/copy_loops.hpp"

#include <algorithm>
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

using WideVector [[gnu::vector_size(32), gnu::aligned(1), gnu::may_alias]] = char;
constexpr Count kVectorBytes = sizeof(WideVector);

// In kMoves wide vectors, the last of which may overlap; with 0, in as many as it takes from three.
// The stores are what a copy waits for. For short blocks the loop also beats a call of memcpy.
template <Count kMoves>
struct InVectors {
  [[gnu::always_inline]] void operator()(std::byte* to, const std::byte* from) const {
    const auto move = [&](Count at) __attribute__((always_inline)) {
      *reinterpret_cast<WideVector*>(to + at) = *reinterpret_cast<const WideVector*>(from + at);
    };
    if constexpr (kMoves == 0) {
      for (Count at = 0; at < length - 2 * kVectorBytes; at += 2 * kVectorBytes) {
        move(at);
        move(at + kVectorBytes);
      }
      move(length - 2 * kVectorBytes);
    }
    for (Count i = 0; i < kMoves - 1; ++i) move(i * kVectorBytes);
    move(length - kVectorBytes);
  }
  Count length;
};

template <class Loop>
TERN_WIDE_VECTORS [[gnu::flatten]] void loop_in_vectors(Count length, Loop loop) {
  if (length == kVectorBytes) return loop(InVectors<1>{length});
  if (length <= 2 * kVectorBytes) return loop(InVectors<2>{length});
  if (length <= 3 * kVectorBytes) return loop(InVectors<3>{length});
  loop(InVectors<0>{length});
}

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
  if (length < 32) return loop(UpToTwice<16>{length});
  if (length <= 1024 && has_wide_vectors()) return loop_in_vectors(length, loop);
  loop(AnyLength{length});
}

// Packed data usually goes to lines that another core has just read, and a store waits for its
// line in a queue of fixed length. So small blocks are gathered into few, wide stores, and lines
// are asked for ahead of time.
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

// Transposes squares of four rows and columns in registers.
template <class Word>
TERN_WIDE_VECTORS void transpose_squares(std::byte* to, Aint to_stride, const std::byte* from,
                                         Aint from_stride, Count rows, Count columns) {
  using Row [[gnu::vector_size(4 * sizeof(Word)), gnu::aligned(1), gnu::may_alias]] = Word;
  for (Count column = 0; column < columns; column += 4) {
    const std::byte* source = from + column * sizeof(Word);
    std::byte* target = to + column * to_stride;
    for (Count row = 0; row < rows; row += 4, source += 4 * from_stride, target += sizeof(Row)) {
      const Row a = *reinterpret_cast<const Row*>(source);
      const Row b = *reinterpret_cast<const Row*>(source + from_stride);
      const Row c = *reinterpret_cast<const Row*>(source + 2 * from_stride);
      const Row d = *reinterpret_cast<const Row*>(source + 3 * from_stride);
      const Row even_ab = __builtin_shufflevector(a, b, 0, 4, 2, 6);
      const Row odd_ab = __builtin_shufflevector(a, b, 1, 5, 3, 7);
      const Row even_cd = __builtin_shufflevector(c, d, 0, 4, 2, 6);
      const Row odd_cd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
      *reinterpret_cast<Row*>(target) = __builtin_shufflevector(even_ab, even_cd, 0, 1, 4, 5);
      *reinterpret_cast<Row*>(target + to_stride) =
          __builtin_shufflevector(odd_ab, odd_cd, 0, 1, 4, 5);
      *reinterpret_cast<Row*>(target + 2 * to_stride) =
          __builtin_shufflevector(even_ab, even_cd, 2, 3, 6, 7);
      *reinterpret_cast<Row*>(target + 3 * to_stride) =
          __builtin_shufflevector(odd_ab, odd_cd, 2, 3, 6, 7);
    }
  }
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

void copy_transposed(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                     Count length, Count rows, Count columns) noexcept {
  // A line that is read or written in part stays in the first-level cache for the rest of a tile.
  constexpr Count kTile = 64;
  const bool in_squares = (length == 8 || length == 4) && has_wide_vectors();
  for (Count top = 0; top < rows; top += kTile) {
    for (Count left = 0; left < columns; left += kTile) {
      const std::byte* const source = from + top * from_stride + left * length;
      std::byte* const target = to + left * to_stride + top * length;
      const Count height = std::min(kTile, rows - top);
      const Count width = std::min(kTile, columns - left);
      const Count square_rows = in_squares ? height - height % 4 : 0;
      const Count square_columns = in_squares ? width - width % 4 : 0;
      if (in_squares) {
        (length == 8 ? transpose_squares<std::uint64_t>
                     : transpose_squares<std::uint32_t>)(target, to_stride, source, from_stride,
                                                         square_rows, square_columns);
      }
      with_copier(length, [=](auto copy) {
        for (Count column = 0; column < width; ++column) {
          for (Count row = column < square_columns ? square_rows : 0; row < height; ++row) {
            copy(target + column * to_stride + row * length,
                 source + row * from_stride + column * length);
          }
        }
      });
    }
  }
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
