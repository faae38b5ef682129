// A buffer that grows on demand, and keeps neither its content when it does nor any at first.
#pragma once

#include <cstddef>
#include <memory>

#include "datatype/layout.hpp"

namespace tern::io {

class Scratch {
 public:
  std::byte* at_least(Count length) {
    if (length > capacity_) {
      bytes_.reset(new std::byte[length]);
      capacity_ = length;
    }
    return bytes_.get();
  }
  [[nodiscard]] std::byte* data() const noexcept { return bytes_.get(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  Count capacity_ = 0;
};

}  // namespace tern::io
