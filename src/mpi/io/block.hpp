// An aggregator's copy of one block of the file. It needs no lock.
//
// For a write it notes exactly which bytes it was given, since processes may overlap or leave
// holes, and the file must keep what it has in those.
#pragma once

#include <vector>

#include "mpi/io/pieces.hpp"
#include "mpi/io/scratch.hpp"

namespace tern::io {

class Block {
 public:
  // Forgets the last block. Pieces start and end at multiples of 2 to the power of `grain_bits`.
  void begin(Range range, int grain_bits) noexcept;
  [[nodiscard]] Range range() const noexcept { return range_; }
  // Whether it has been loaded, or been given anything.
  [[nodiscard]] bool used() const noexcept { return used_; }

  void put(std::span<const Piece> pieces, const std::byte* packed);
  void store(Storage& storage);

  // If this fails the block is empty.
  void load(const Storage& storage);
  // Gives the bytes packed, which are fewer where the file ends.
  Count get(std::span<const Piece> pieces, std::byte* packed) const noexcept {
    return gather(pieces, data_.data(), valid_, packed);
  }

 private:
  // The first byte from there on that was given, or that was not; or else the block's length.
  [[nodiscard]] Count find(bool given, Count from) const noexcept;

  Range range_;
  int grain_bits_ = 0;
  bool used_ = false;
  Count valid_ = 0;
  Scratch data_;
  Scratch old_data_;
  std::vector<std::uint8_t> given_;  // 1 or 0 for each grain
};

}  // namespace tern::io
