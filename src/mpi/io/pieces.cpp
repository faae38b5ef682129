#include "mpi/io/pieces.hpp"

#include "datatype/copy_loops.hpp"

namespace tern::io {
namespace {

void copy_runs(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride, Count length,
               Count count) noexcept {
  if (count == 1) {
    copy_bytes(to, from, length);
  } else if (count > 1) {
    copy_strided(to, to_stride, from, from_stride, length, count);
  }
}

}  // namespace

void append(std::vector<Piece>& pieces, const Span& span, Offset block_start) {
  const Piece piece{static_cast<std::uint32_t>(span.offset - block_start),
                    static_cast<std::uint32_t>(span.length), static_cast<std::uint32_t>(span.count),
                    static_cast<std::uint32_t>(span.count > 1 ? span.stride : span.length)};
  if (!pieces.empty() && piece.count == 1) {
    Piece& last = pieces.back();
    if (last.count == 1 && piece.offset == last.offset + last.length) {
      last.length += piece.length;
      last.stride = last.length;
      return;
    }
    if (piece.length == last.length) {
      if (last.count == 1) last.stride = piece.offset - last.offset;
      if (piece.offset == last.offset + last.count * last.stride) {
        ++last.count;
        return;
      }
    }
  }
  pieces.push_back(piece);
}

void scatter(std::span<const Piece> pieces, const std::byte* packed, std::byte* block) noexcept {
  for (const Piece& piece : pieces) {
    copy_runs(block + piece.offset, piece.stride, packed, piece.length, piece.length, piece.count);
    packed += Count{piece.length} * piece.count;
  }
}

Count gather(std::span<const Piece> pieces, const std::byte* block, Count valid,
             std::byte* packed) noexcept {
  Count done = 0;
  for (const Piece& piece : pieces) {
    const Count spare = valid - piece.offset - piece.length;  // after the first run
    Count whole = piece.count;
    if (spare < (whole - 1) * piece.stride) whole = spare < 0 ? 0 : spare / piece.stride + 1;
    copy_runs(packed + done, piece.length, block + piece.offset, piece.stride, piece.length, whole);
    done += whole * piece.length;
    if (whole == piece.count) continue;
    const Count cut = piece.offset + whole * piece.stride;
    if (cut >= valid) return done;
    copy_bytes(packed + done, block + cut, valid - cut);
    return done + valid - cut;
  }
  return done;
}

}  // namespace tern::io
