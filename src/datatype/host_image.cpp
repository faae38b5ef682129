#include "datatype/host_image.hpp"

#include <algorithm>

#include "datatype/copy_loops.hpp"

namespace tern {

Bounds room_for(Count count, const Datatype& type, Aint alignment) noexcept {
  // A user's operation may assign whole structures, so the padding must exist as well as the data.
  const Aint upper_bound = type.lower_bound + type.extent;
  const Aint reach = (count - 1) * type.extent;
  Aint low = type.true_lower_bound;
  Aint high = low + type.true_extent;
  // Bounds that lie far from the data, as with absolute addresses, are no padding.
  if (type.extent > 0 && type.lower_bound <= low && high <= upper_bound) {
    low = std::max<Aint>(type.lower_bound, low - alignment);
    high = std::min<Aint>(upper_bound, high + alignment);
  }
  return {(low + std::min<Aint>(reach, 0)) & -alignment,
          (high + std::max<Aint>(reach, 0) + alignment - 1) & -alignment};
}

HostImage::HostImage(Count count, const Datatype& type) : buffer_(nullptr, count, type) {
  if (count == 0) return;
  constexpr Aint kAlignment = 64;
  const Bounds room = room_for(count, type, kAlignment);
  memory_ = std::make_unique_for_overwrite<std::byte[]>(room.end - room.first + kAlignment);
  const Aint start = (reinterpret_cast<Aint>(memory_.get()) + kAlignment - 1) & -kAlignment;
  buffer_.base = byte_at(start - room.first);
}

}  // namespace tern
