// A buffer that grows on demand. Its content is undefined at first, and after it has grown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "datatype/layout.hpp"
#include "util/cpu.hpp"

namespace tern::io {

class Scratch {
 public:
  // The data starts in the middle of a page. Users' buffers start near the beginning of one, and
  // AMD's processors copy slowly between places that are a few bytes apart within their pages.
  std::byte* at_least(Count length) {
    if (length > capacity_) {
      bytes_.reset(new std::byte[length + kPage]);
      data_ = bytes_.get() + (kPage / 2 - reinterpret_cast<std::uintptr_t>(bytes_.get())) % kPage;
      capacity_ = length;
    }
    return data_;
  }
  [[nodiscard]] std::byte* data() const noexcept { return data_; }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  std::byte* data_ = nullptr;
  Count capacity_ = 0;
};

}  // namespace tern::io
