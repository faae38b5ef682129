// Valgrind's memcheck knows which bytes are defined only from this process's own stores. Bytes that
// another process or a network card wrote keep their former state, so it must be told of them.
// It sees no more of memory that is passed back and forth, so under it none is.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "util/cpu.hpp"

namespace tern::memcheck {

namespace detail {

// Valgrind keeps these numbers fixed.
enum class Request : std::uintptr_t { change_silence = 0x1801, make_defined = 0x4d430002 };

[[gnu::cold, gnu::noinline]] inline std::uintptr_t ask(Request request, std::uintptr_t first,
                                                       std::uintptr_t second = 0) noexcept {
  const std::array<std::uintptr_t, 6> words{static_cast<std::uintptr_t>(request), first, second};
  return valgrind_request(words.data());
}

}  // namespace detail

// False under Valgrind's other tools, whose profiles should be of the usual paths.
inline const bool running = detail::ask(detail::Request::make_defined, 0) != 0;

inline void mark_defined(const void* start, std::size_t length) noexcept {
  if (running) [[unlikely]] {
    detail::ask(detail::Request::make_defined, reinterpret_cast<std::uintptr_t>(start), length);
  }
}

// No reports from this thread for a scope. It is for system calls that carry a message, which may
// rightly hold undefined bytes, such as a structure's padding.
class Silence {
 public:
  Silence() noexcept { change(1); }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() { change(-1); }

 private:
  static void change(std::intptr_t by) noexcept {
    if (running) [[unlikely]] {
      detail::ask(detail::Request::change_silence, by);
    }
  }
};

}  // namespace tern::memcheck
