#include "coll/steps.hpp"

#include <algorithm>

namespace tern::coll {

void* Steps::from_heap(std::size_t length) {
  return blocks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(length)).get();
}

void* Steps::allocate(std::size_t length) {
  std::size_t padded = (length + kAlignment - 1) / kAlignment * kAlignment;
  // Strictly less, so that an empty buffer has an address too.
  if (padded < storage_.size()) {
    void* memory = storage_.data();
    storage_ = storage_.subspan(padded);
    return memory;
  }
  padded += kAlignment;
  void* memory = from_heap(padded);
  return std::align(kAlignment, length, memory, padded);
}

Spares Steps::spares(int buffers, Count count, const Datatype& type) {
  if (count == 0) return {{allocate(0), 0, type}, 0};
  // A user's operation may assign whole structures, so the padding must exist as well as the data.
  const Aint upper_bound = type.lower_bound + type.extent;
  const Aint reach = (count - 1) * type.extent;
  Aint low = type.true_lower_bound;
  Aint high = low + type.true_extent;
  // Bounds that lie far from the data, as with absolute addresses, are no padding.
  if (type.extent > 0 && type.lower_bound <= low && high <= upper_bound) {
    low = std::max<Aint>(type.lower_bound, low - Aint{kAlignment});
    high = std::min<Aint>(upper_bound, high + Aint{kAlignment});
  }
  low = (low + std::min<Aint>(reach, 0)) & -Aint{kAlignment};
  high += std::max<Aint>(reach, 0);
  const Aint apart = (high - low + Aint{kAlignment} - 1) & -Aint{kAlignment};
  return {{displaced(allocate(buffers * apart), -low), count, type}, apart};
}

}  // namespace tern::coll
