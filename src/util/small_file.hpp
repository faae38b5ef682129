// The files of /proc and /sys, which give their text in one read.
#pragma once

#include <fcntl.h>

#include <array>
#include <string>

#include "util/descriptor.hpp"

namespace tern {

// The first 8 KiB. Empty if the file is missing.
inline std::string read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 8192> text;
  const ssize_t length = file ? read(file.get(), text.data(), text.size()) : 0;
  return {text.data(), length > 0 ? static_cast<std::size_t>(length) : 0};
}

}  // namespace tern
