#include "datatype/copy_loops.hpp"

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
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, length); }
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

}  // namespace

void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                  Count length, Count count) noexcept {
  with_copier(length, [=](auto copy) {
#pragma GCC unroll 4
    for (Count i = 0; i < count; ++i) copy(to + i * to_stride, from + i * from_stride);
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
