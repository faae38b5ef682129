// A position in the packed form of a buffer. It keeps the datatype alive.
#pragma once

#include "datatype/datatype.hpp"

namespace tern {

class Cursor {
 public:
  explicit Cursor(const Buffer& buffer);

  // Each moves exactly `length` bytes, which may split an element, and advances.
  void pack(std::byte* to, std::size_t length) noexcept;
  void unpack(const std::byte* from, std::size_t length) noexcept;
  void seek(std::size_t position) noexcept;
};

// Copies the first `length` packed bytes of one buffer into another.
void copy_buffer(const Buffer& from, const Buffer& to, std::size_t length);

}  // namespace tern
