// The user's buffer as the bytes that the file holds, taken or filled in order and in pieces of
// any length. Making and destroying one needs the library lock; the rest takes it if need be.
#pragma once

#include <memory>
#include <optional>

#include "datatype/cursor.hpp"
#include "mpi/io/representation.hpp"
#include "mpi/io/scratch.hpp"

namespace tern::io {

class Converter;

class Stream {
 public:
  Stream(const Buffer& buffer, Representation& representation, Direction direction);
  ~Stream();

  // Whether the pieces are the user's own memory, so that a long one costs nothing.
  [[nodiscard]] bool is_direct() const noexcept { return !cursor_ && !converter_; }
  [[nodiscard]] bool needs_library() const noexcept {
    return converter_ || (cursor_ && cursor_->is_on_gpu());
  }

  // For writing: the next bytes, which last until the next call.
  const std::byte* produce(Count length);
  // For reading: where the next bytes go, and then how many came.
  std::byte* room(Count length);
  void consume(Count length);

  // What has passed so far, in the file's bytes and in the buffer's.
  [[nodiscard]] Count file_bytes() const noexcept { return passed_; }
  [[nodiscard]] Count memory_bytes() const noexcept;

 private:
  std::byte* first_byte_;
  Count passed_ = 0;
  std::optional<Cursor> cursor_;
  Scratch staging_;
  std::unique_ptr<Converter> converter_;
};

}  // namespace tern::io
