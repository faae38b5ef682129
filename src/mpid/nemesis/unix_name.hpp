// The names of a process's Unix sockets.
#pragma once

#include <fmt/core.h>

#include <cstdint>

#include "util/unix_socket.hpp"

namespace tern::nemesis {

struct UnixName : AbstractName {
  UnixName(const char* purpose, std::uint64_t job, std::uint64_t number)
      : AbstractName(fmt::format("tern/{:x}/{}/{}", job, purpose, number)) {}
};

}  // namespace tern::nemesis
