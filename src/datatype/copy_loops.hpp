// The inner loops of packing and unpacking: many blocks of one length, each loop compiled for the
// usual lengths. Sources and destinations do not overlap, and nothing need be aligned.
#pragma once

#include <cstddef>
#include <cstdint>

#include "datatype/layout.hpp"
#include "util/copy.hpp"

namespace tern {

// Addresses in the user's memory are integers until they are used, since MPI_BOTTOM is null.
inline std::byte* byte_at(Aint address) noexcept { return reinterpret_cast<std::byte*>(address); }

void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                  Count length, Count count) noexcept;

// Turns rows of adjacent blocks into columns. The strides are from one row to the next.
void copy_transposed(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                     Count length, Count rows, Count columns) noexcept;

void pack_indexed(std::byte* packed, Aint origin, const Aint* offsets, Count length,
                  Count count) noexcept;
void unpack_indexed(const std::byte* packed, Aint origin, const Aint* offsets, Count length,
                    Count count) noexcept;

}  // namespace tern
