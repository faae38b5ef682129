// The data of a send or receive, moved from front to back. Contiguous data needs no cursor.
#pragma once

#include <algorithm>
#include <memory>

#include "datatype/cursor.hpp"
#include "mpid/nemesis/record.hpp"
#include "util/cpu.hpp"

namespace tern::ch3 {

class Payload {
 public:
  void open(const Buffer& buffer) {
    next_ = buffer.first_byte();
    remaining_ = buffer.bytes();
    if (!buffer.contiguous() && remaining_ != 0) [[unlikely]] {
      scatter(buffer);
    }
  }
  void close() noexcept { scattered_.reset(); }

  [[nodiscard]] std::size_t remaining() const noexcept { return remaining_; }
  void limit(std::size_t length) noexcept { remaining_ = std::min(remaining_, length); }
  [[nodiscard]] bool contiguous() const noexcept { return !scattered_; }
  // Of contiguous data.
  [[nodiscard]] std::byte* next_byte() const noexcept { return next_; }

  void read(std::byte* to, std::size_t length) noexcept {
    if (contiguous()) {
      copy_bytes(to, next_, length);
    } else {
      scattered_->cursor.pack(to, length);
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
      scattered_->cursor.unpack(bytes.data(), length);
    }
    skip(length);
  }

  // The next bytes in one piece, packed if need be. It gives the same piece until skip(), and the
  // piece stays valid until the next one is asked for.
  nemesis::Bytes view(std::size_t length) {
    return contiguous() ? nemesis::Bytes(next_, length) : scattered_->stage(length);
  }

  void skip(std::size_t length) noexcept {
    remaining_ -= length;
    if (contiguous()) {
      next_ += length;
    } else {
      scattered_->staged = 0;
    }
  }

 private:
  struct Scattered {
    explicit Scattered(const Buffer& buffer) : cursor(buffer) {}
    // The first piece is never shorter than a later one.
    nemesis::Bytes stage(std::size_t length) {
      if (!staging) staging = std::make_unique_for_overwrite<std::byte[]>(length);
      if (staged == 0) cursor.pack(staging.get(), staged = length);
      return {staging.get(), staged};
    }

    Cursor cursor;
    std::unique_ptr<std::byte[]> staging;
    std::size_t staged = 0;
  };

  [[gnu::noinline]] void scatter(Buffer buffer) {
    scattered_ = std::make_unique<Scattered>(buffer);
  }

  std::byte* next_ = nullptr;
  std::size_t remaining_ = 0;
  std::unique_ptr<Scattered> scattered_;
};

}  // namespace tern::ch3
