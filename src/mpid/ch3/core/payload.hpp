// The data of a send or receive, moved from front to back. One run of host memory needs no cursor.
#pragma once

#include <algorithm>
#include <memory>

#include "datatype/cursor.hpp"
#include "mpid/nemesis/record.hpp"
#include "util/cpu.hpp"

namespace tern::ch3 {

class GpuPayload;
struct Request;

// Data that is scattered, or on a GPU.
class IndirectPayload {
 public:
  virtual ~IndirectPayload() = default;

  virtual void pack(std::byte* to, std::size_t length) noexcept = 0;
  virtual void unpack(nemesis::Bytes bytes) noexcept = 0;
  virtual void limit(std::size_t /*length*/) noexcept {}
  // Says whether finishing must wait. If so, it completes the request later.
  virtual bool postpone(Request& /*request*/) noexcept { return false; }
  // Afterwards the buffer holds all that was unpacked.
  virtual void finish() noexcept {}
  virtual GpuPayload* on_gpu() noexcept { return nullptr; }

  // Packs the next piece, unless it has been. The first is never shorter than a later one.
  nemesis::Bytes stage(std::size_t length);
  void drop_staged() noexcept { staged_ = 0; }

  std::uint64_t gpu_id = 0;  // of a send from a GPU
  int error = MPI_SUCCESS;   // of the first copy that failed

 private:
  std::unique_ptr<std::byte[]> piece_;
  std::size_t staged_ = 0;
};

class Payload {
 public:
  // In host memory.
  void open(const Buffer& buffer) {
    next_ = buffer.first_byte();
    remaining_ = buffer.bytes();
    if (!buffer.contiguous() && remaining_ != 0) [[unlikely]] {
      open_scattered(buffer);
    }
  }
  void open(std::unique_ptr<IndirectPayload> indirect, std::size_t length) noexcept {
    indirect_ = std::move(indirect);
    remaining_ = length;
  }
  // Of data that is not contiguous. Sets `error`, unless it is set, if a copy has failed.
  // False if that must wait, and the request will be completed again; it never does without one.
  [[gnu::noinline]] bool close(Request* request, int& error) noexcept;
  [[nodiscard]] std::uint64_t gpu_id() const noexcept { return indirect_ ? indirect_->gpu_id : 0; }
  [[nodiscard]] int error() const noexcept { return indirect_ ? indirect_->error : MPI_SUCCESS; }

  [[nodiscard]] std::size_t remaining() const noexcept { return remaining_; }
  void limit(std::size_t length) noexcept {
    remaining_ = std::min(remaining_, length);
    if (indirect_) indirect_->limit(length);
  }
  // Whether it is one run of host memory.
  [[nodiscard]] bool contiguous() const noexcept { return !indirect_; }
  [[nodiscard]] GpuPayload* on_gpu() const noexcept {
    return indirect_ ? indirect_->on_gpu() : nullptr;
  }
  // Of contiguous data.
  [[nodiscard]] std::byte* next_byte() const noexcept { return next_; }

  void read(std::byte* to, std::size_t length) noexcept {
    if (contiguous()) {
      copy_bytes(to, next_, length);
    } else {
      indirect_->pack(to, length);
    }
    skip(length);
  }

  // The same past the caches, as copy_streaming does.
  void read_streaming(std::byte* to, std::size_t length) noexcept {
    if (contiguous()) {
      copy_streaming(to, next_, length);
      return skip(length);
    }
    std::byte packed[kPage];
    for (std::size_t done = 0; done < length; done += sizeof packed) {
      const std::size_t piece = std::min(sizeof packed, length - done);
      read(packed, piece);
      copy_streaming(to + done, packed, piece);
    }
  }

  // Drops what does not fit.
  void write(nemesis::Bytes bytes) noexcept {
    const std::size_t length = std::min(bytes.size(), remaining_);
    if (contiguous()) {
      copy_bytes(next_, bytes.data(), length);
    } else {
      indirect_->unpack(bytes.first(length));
    }
    skip(length);
  }

  // The next bytes in one piece, packed if need be. It gives the same piece until skip(), and the
  // piece stays valid until the next one is asked for.
  nemesis::Bytes view(std::size_t length) {
    return contiguous() ? nemesis::Bytes(next_, length) : indirect_->stage(length);
  }

  void skip(std::size_t length) noexcept {
    remaining_ -= length;
    if (contiguous()) {
      next_ += length;
    } else {
      indirect_->drop_staged();
    }
  }

 private:
  [[gnu::noinline]] void open_scattered(Buffer buffer);

  std::byte* next_ = nullptr;
  std::size_t remaining_ = 0;
  std::unique_ptr<IndirectPayload> indirect_;
};

}  // namespace tern::ch3
