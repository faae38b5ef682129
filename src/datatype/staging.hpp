// Moving a GPU buffer's packed bytes to or from host memory, in order, through two pinned chunks:
// the GPU copies one while the CPU works on the other.
#pragma once

#include <array>
#include <optional>

#include "datatype/gpu_cursor.hpp"

namespace tern {

// It either packs or unpacks. The GPU has let go of the buffer once it is destroyed.
class Staging {
 public:
  // Starting a copy takes as long as moving this much.
  static constexpr std::size_t kShortestChunk = 128 << 10;
  static constexpr std::size_t kLongestChunk = 1 << 20;

  // For at most `length` bytes from that packed position. It takes no memory until it is used.
  Staging(const Buffer& buffer, std::size_t position, std::size_t length);
  // The same, for a caller that has asked allocation_of.
  Staging(const Buffer& buffer, const gpu::Allocation& allocation, std::size_t position,
          std::size_t length);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  // Before it is used.
  void limit(std::size_t length) noexcept { unrequested_ = std::min(unrequested_, length); }

  // Waits for the first two chunks, so that a failure shows before any byte is taken.
  void fetch();
  void pack(std::byte* to, std::size_t length);

  // The bytes are in the buffer only after flush().
  void unpack(const std::byte* from, std::size_t length);
  void flush();

  [[nodiscard]] gpu::Gpu& gpu() const noexcept { return cursor_.gpu; }

 private:
  struct Chunk {
    gpu::Block block;
    std::size_t length = 0;
    std::optional<gpu::Ticket> ticket;  // while its copy is under way
  };

  void claim(Chunk& chunk);
  void request(Chunk& chunk);
  void write_out(Chunk& chunk);
  void wait(Chunk& chunk);

  GpuCursor cursor_;
  std::byte* device_run_;  // the buffer, if it is one run of plain device memory
  std::size_t unrequested_;
  std::size_t chunk_bytes_ = 0;
  std::array<Chunk, 2> chunks_;
  int current_ = 0;
  std::size_t used_ = 0;  // of the current chunk
};

}  // namespace tern
