// Memory of the library's that is laid out as a user's buffer is.
#pragma once

#include <memory>

#include "datatype/stripes.hpp"

namespace tern {

// The offsets that such memory must cover for `count` elements, which is not 0. Both are multiples
// of the alignment.
Bounds room_for(Count count, const Datatype& type, Aint alignment) noexcept;

// Stands in for a GPU buffer where the CPU or the user's code needs one. It starts with no data.
class HostImage {
 public:
  HostImage(Count count, const Datatype& type);

  [[nodiscard]] const Buffer& buffer() const noexcept { return buffer_; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  Buffer buffer_;
};

}  // namespace tern
