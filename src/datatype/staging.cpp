#include "datatype/staging.hpp"

#include <bit>

#include "datatype/cursor.hpp"
#include "datatype/gpu_buffer.hpp"
#include "util/copy.hpp"

namespace tern {
namespace {

// Starting a copy takes as long as moving this much.
constexpr std::size_t kShortestChunk = 128 << 10;
constexpr std::size_t kLongestChunk = 1 << 20;

}  // namespace

Staging::Staging(const Buffer& buffer, const gpu::Allocation& allocation)
    : cursor_(buffer, gpu::Gpu::of(allocation)),
      device_run_(buffer.contiguous() && allocation.residence == gpu::Residence::device
                      ? buffer.first_byte()
                      : nullptr) {}

Staging::Staging(const Buffer& buffer, std::size_t position, std::size_t length)
    : Staging(buffer, allocation_of(buffer)) {
  cursor_.position = position;
  unrequested_ = length;
}

Staging::~Staging() {
  if (chunks_[0].ticket || chunks_[1].ticket) gpu().settle();
}

void Staging::wait(Chunk& chunk) {
  if (chunk.ticket) gpu().wait(*chunk.ticket);
  chunk.ticket.reset();
}

// Makes the chunk stand for the next bytes of the buffer.
void Staging::claim(Chunk& chunk) {
  if (chunk_bytes_ == 0) {
    chunk_bytes_ = std::clamp(std::bit_ceil(unrequested_ / 8), kShortestChunk, kLongestChunk);
  }
  chunk.length = std::min(unrequested_, chunk_bytes_);
  if (!chunk.block && chunk.length != 0) chunk.block = gpu().pinned.take(chunk.length);
  unrequested_ -= chunk.length;
}

void Staging::request(Chunk& chunk) {
  claim(chunk);
  if (chunk.length == 0) return;
  chunk.ticket = gpu().submit([&] { cursor_.pack(chunk.block.data(), chunk.length); });
}

void Staging::fetch() {
  for (Chunk& chunk : chunks_) request(chunk);
  for (Chunk& chunk : chunks_) wait(chunk);
}

void Staging::pack(std::byte* to, std::size_t length) {
  if (chunk_bytes_ == 0) fetch();
  while (length != 0) {
    Chunk& chunk = chunks_[current_];
    wait(chunk);
    const std::size_t piece = std::min(length, chunk.length - used_);
    copy_bytes(to, chunk.block.data() + used_, piece);
    to += piece;
    length -= piece;
    used_ += piece;
    if (used_ != chunk.length) return;
    request(chunk);
    current_ ^= 1;
    used_ = 0;
  }
}

void Staging::write_out(Chunk& chunk) {
  chunk.ticket = gpu().submit([&] {
    if (device_run_ == nullptr) return cursor_.unpack(chunk.block.data(), used_);
    gpu().context->upload(gpu().stream, device_run_ + cursor_.position, chunk.block.data(), used_);
    cursor_.position += used_;
  });
  current_ ^= 1;
  used_ = 0;
}

void Staging::unpack(const std::byte* from, std::size_t length) {
  while (length != 0) {
    Chunk& chunk = chunks_[current_];
    if (used_ == 0) {
      wait(chunk);
      claim(chunk);
    }
    const std::size_t piece = std::min(length, chunk.length - used_);
    copy_bytes(chunk.block.data() + used_, from, piece);
    from += piece;
    length -= piece;
    used_ += piece;
    if (used_ == chunk.length) write_out(chunk);
  }
}

void Staging::flush() {
  if (used_ != 0) write_out(chunks_[current_]);
  for (Chunk& chunk : chunks_) wait(chunk);
}

void copy_with_gpu(const Buffer& from, const Buffer& to, std::size_t length) {
  const gpu::Allocation source = allocation_of(from);
  const gpu::Allocation target = allocation_of(to);
  const bool from_gpu = is_on_gpu(source.residence);
  const bool to_gpu = is_on_gpu(target.residence);
  gpu::Gpu& gpu = gpu::Gpu::of(to_gpu ? target : source);
  const auto is_packed_for_gpu = [&](const Buffer& buffer, gpu::Residence residence) {
    return buffer.contiguous() && (is_on_gpu(residence) || (residence == gpu::Residence::pinned &&
                                                            length > kShortestChunk));
  };
  if (from_gpu && is_packed_for_gpu(to, target.residence)) {
    return gpu.wait(gpu.submit([&] { GpuCursor(from, gpu).pack(to.first_byte(), length); }));
  }
  if (to_gpu && is_packed_for_gpu(from, source.residence)) {
    return gpu.wait(gpu.submit([&] { GpuCursor(to, gpu).unpack(from.first_byte(), length); }));
  }
  if (!to_gpu && to.contiguous()) return Cursor(from).pack(to.first_byte(), length);
  if (!from_gpu && from.contiguous()) return Cursor(to).unpack(from.first_byte(), length);

  // Neither is the other's packed form.
  constexpr std::size_t kLongestPiece = 16 * kLongestChunk;
  const gpu::Block block =
      (from_gpu && to_gpu ? gpu.scratch : gpu.pinned).take(std::min(length, kLongestPiece));
  for (std::size_t done = 0; done < length; done += kLongestPiece) {
    const std::size_t piece = std::min(kLongestPiece, length - done);
    const auto move = [&](const Buffer& buffer, bool by_gpu, auto copy) {
      if (!by_gpu) {
        Cursor cursor(buffer);
        cursor.seek(done);
        return copy(cursor);
      }
      GpuCursor cursor(buffer, gpu);
      cursor.position = done;
      gpu.wait(gpu.submit([&] { copy(cursor); }));
    };
    move(from, from_gpu, [&](auto& cursor) { cursor.pack(block.data(), piece); });
    move(to, to_gpu, [&](auto& cursor) { cursor.unpack(block.data(), piece); });
  }
}

}  // namespace tern
