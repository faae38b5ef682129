#include "mpi/io/block.hpp"

#include <cstring>

namespace tern::io {

void Block::begin(Range range, int grain_bits) noexcept {
  range_ = range;
  grain_bits_ = grain_bits;
  used_ = false;
  valid_ = 0;
}

void Block::put(std::span<const Piece> pieces, const std::byte* packed) {
  if (!used_) given_.assign(range_.length() >> grain_bits_, 0);
  scatter(pieces, packed, data_.at_least(range_.length()));
  used_ = true;
  for (const Piece& piece : pieces) {
    std::uint8_t* const first = given_.data() + (piece.offset >> grain_bits_);
    const Count length = piece.length >> grain_bits_;
    const Count stride = piece.stride >> grain_bits_;
    const Count count = piece.count;
    if (length == 1) {
      for (Count run = 0; run < count; ++run) first[run * stride] = 1;
    } else {
      for (Count run = 0; run < count; ++run) std::memset(first + run * stride, 1, length);
    }
  }
}

Count Block::find(bool given, Count from) const noexcept {
  const Count grain = from >> grain_bits_;
  const auto* found = static_cast<const std::uint8_t*>(
      std::memchr(given_.data() + grain, given ? 1 : 0, given_.size() - grain));
  return found == nullptr ? range_.length() : (found - given_.data()) << grain_bits_;
}

void Block::store(Storage& storage) {
  const Count length = range_.length();
  const Count widest_gap = storage.may_patch() ? kWidestGap : 0;
  for (Count next = find(true, 0); next < length;) {
    const Count start = next;
    const Count first_end = find(false, start);
    Count end = first_end;
    for (next = find(true, end); next < length && next - end <= widest_gap;
         next = find(true, end)) {
      end = find(false, next);
    }
    const Range range{range_.begin + start, range_.begin + end};
    if (end == first_end) {
      storage.write(range, data_.data() + start);
      continue;
    }
    std::byte* const old_data = old_data_.at_least(length);
    storage.patch(range, old_data + start, [&] {
      for (Count from = start; from < end;) {
        const Count to = find(false, from);
        std::memcpy(old_data + from, data_.data() + from, to - from);
        from = find(true, to);
      }
    });
  }
}

void Block::load(const Storage& storage) {
  used_ = true;
  valid_ = storage.read(range_, data_.at_least(range_.length()));
}

}  // namespace tern::io
