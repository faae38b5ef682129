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
  void seek(std::size_t position) noexcept { position_ = static_cast<Count>(position); }

 private:
  // The position is the only state: each call finds its place again, by a division or a binary
  // search at each level of the layout.
  Ref<const Datatype> type_;
  Layout layout_;  // of the whole buffer
  Aint base_;
  Count position_ = 0;
};

// Copies the first `length` packed bytes of one buffer into another.
void copy_buffer(const Buffer& from, const Buffer& to, std::size_t length);

}  // namespace tern
