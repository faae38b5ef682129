// The inner loops of packing and unpacking: many blocks of one length, each loop compiled for the
// usual lengths. Sources and destinations do not overlap, and nothing need be aligned.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "datatype/layout.hpp"

namespace tern {

// Addresses in the user's memory are integers until they are used, since MPI_BOTTOM is null.
inline std::byte* byte_at(Aint address) noexcept { return reinterpret_cast<std::byte*>(address); }

// Copies kWidth to 2 * kWidth bytes as two moves, which may overlap.
template <Count kWidth>
[[gnu::always_inline]] inline void copy_both_ends(std::byte* to, const std::byte* from,
                                                  Count length) noexcept {
  std::memcpy(to, from, kWidth);
  std::memcpy(to + length - kWidth, from + length - kWidth, kWidth);
}

// memcpy of at least one byte, with no call for a short run.
[[gnu::always_inline]] inline void copy_run(std::byte* to, const std::byte* from,
                                            Count length) noexcept {
  if (length > 32) {
    std::memcpy(to, from, length);
  } else if (length > 16) {
    copy_both_ends<16>(to, from, length);
  } else if (length >= 8) {
    copy_both_ends<8>(to, from, length);
  } else if (length >= 4) {
    copy_both_ends<4>(to, from, length);
  } else {
    to[0] = from[0];
    to[length / 2] = from[length / 2];
    to[length - 1] = from[length - 1];
  }
}

void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                  Count length, Count count) noexcept;

void pack_indexed(std::byte* packed, Aint origin, const Aint* offsets, Count length,
                  Count count) noexcept;
void unpack_indexed(const std::byte* packed, Aint origin, const Aint* offsets, Count length,
                    Count count) noexcept;

}  // namespace tern
