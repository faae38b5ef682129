// Has a GPU's driver copy between a buffer and its packed form, either of which may lie anywhere.
// Strided data goes in 2D and 3D copies. Nothing here waits. It keeps the datatype alive.
#pragma once

#include "datatype/datatype.hpp"
#include "gpu/gpu.hpp"

namespace tern {

class GpuCursor {
 public:
  GpuCursor(const Buffer& buffer, gpu::Gpu& gpu, gpu::Stream stream);
  GpuCursor(const Buffer& buffer, gpu::Gpu& gpu) : GpuCursor(buffer, gpu, gpu.stream) {}

  // Each adds the copy of the next `length` packed bytes to the stream.
  void pack(std::byte* to, std::size_t length) { copy(to, length, true); }
  void unpack(const std::byte* from, std::size_t length) {
    copy(const_cast<std::byte*>(from), length, false);
  }

  gpu::Gpu& gpu;
  std::size_t position = 0;

 private:
  void copy(std::byte* packed, std::size_t length, bool packing);

  gpu::Stream stream_;
  Ref<const Datatype> type_;
  Layout layout_;
  Aint base_;
};

}  // namespace tern
