// The names of a process's Unix sockets.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>

#include "util/unix_socket.hpp"

namespace tern::nemesis {

struct UnixName : AbstractName {
  UnixName(const char* purpose, std::uint64_t job, std::uint64_t number) noexcept
      : AbstractName(spelt(purpose, job, number).data()) {}

 private:
  // Waking a rank must not need the heap.
  static std::array<char, 80> spelt(const char* purpose, std::uint64_t job,
                                    std::uint64_t number) noexcept {
    std::array<char, 80> text{};
    fmt::format_to_n(text.data(), text.size() - 1, "tern/{:x}/{}/{}", job, purpose, number);
    return text;
  }
};

}  // namespace tern::nemesis
