#include "datatype/staging.hpp"

#include <bit>

#include "datatype/gpu_buffer.hpp"
#include "util/copy.hpp"

namespace tern {
Staging::Staging(const Buffer& buffer, const gpu::Allocation& allocation, std::size_t position,
                 std::size_t length)
    : cursor_(buffer, gpu::Gpu::of(allocation)),
      device_run_(buffer.contiguous() && allocation.residence == gpu::Residence::device
                      ? buffer.first_byte()
                      : nullptr),
      unrequested_(length) {
  cursor_.position = position;
}

Staging::Staging(const Buffer& buffer, std::size_t position, std::size_t length)
    : Staging(buffer, allocation_of(buffer), position, length) {}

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

}  // namespace tern
