// A position in the packed form of a buffer. It keeps the datatype alive. The buffer may be on a
// GPU; only then can a copy throw, and does it need the library lock.
#pragma once

#include "datatype/datatype.hpp"

namespace tern {

namespace gpu {
struct Allocation;
}

class Cursor {
 public:
  explicit Cursor(const Buffer& buffer);
  // For a buffer that is known not to be on a GPU.
  static Cursor on_host(const Buffer& buffer) { return {buffer, false}; }

  // Each moves exactly `length` bytes, which may split an element, and advances.
  void pack(std::byte* to, std::size_t length);
  void unpack(const std::byte* from, std::size_t length);
  void seek(std::size_t position) noexcept { position_ = static_cast<Count>(position); }
  [[nodiscard]] bool is_on_gpu() const noexcept { return count_on_gpu_ != 0; }

 private:
  Cursor(const Buffer& buffer, bool lies_on_gpu);
  void pack_from_gpu(std::byte* to, std::size_t length) const;
  void unpack_to_gpu(const std::byte* from, std::size_t length) const;

  // The position is the only state: each call finds its place again, by a division or a binary
  // search at each level of the layout.
  Ref<const Datatype> type_;
  Layout layout_;  // of the whole buffer
  Aint base_;
  Count count_on_gpu_;
  Count position_ = 0;
};

// Copies the first `length` packed bytes of one buffer into another, wherever each lies. It returns
// once the copy is over.
void copy_buffer(const Buffer& from, const Buffer& to, std::size_t length);

// The same, where a GPU may be in use. It asks the driver about each buffer once.
[[gnu::noinline]] void copy_with_gpu(const Buffer& from, const Buffer& to, std::size_t length);

// The same, for a caller that has asked allocation_of.
void copy_between(const Buffer& from, const gpu::Allocation& source, const Buffer& to,
                  const gpu::Allocation& target, std::size_t length);

}  // namespace tern
