// Which bytes of a block of the file a process wants, and the copies between the block and those
// bytes packed. A regular pattern is one piece, however fine it is.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mpi/io/view.hpp"

namespace tern::io {

// A gap of up to this many bytes is cheaper to read, or to write back, than to skip with another
// system call.
constexpr Count kWidestGap = 4096;

// A Span, from the start of its block. Pieces ascend and do not overlap.
struct Piece {
  std::uint32_t offset;
  std::uint32_t length;
  std::uint32_t count;
  std::uint32_t stride;
};

// Extends the last piece if the span continues its pattern.
void append(std::vector<Piece>& pieces, const Span& span, Offset block_start);

void scatter(std::span<const Piece> pieces, const std::byte* packed, std::byte* block) noexcept;
// Stops where the block's `valid` bytes end, and gives the number packed.
Count gather(std::span<const Piece> pieces, const std::byte* block, Count valid,
             std::byte* packed) noexcept;

}  // namespace tern::io
