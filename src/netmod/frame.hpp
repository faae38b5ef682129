// How packets lie in a stream of bytes, in the host's byte order.
#pragma once

#include <cstdint>

#include "tern/netmod.hpp"

namespace tern::netmod {

struct Frame {
  std::uint32_t length;  // of the payload that follows, or a Goodbye
  Header header;
};

// The last frame in one direction.
enum class Goodbye : std::uint32_t {
  none = 0,
  for_now = 0xfffffffe,   // the other side replies in kind once it has sent what it has
  for_good = 0xffffffff,  // the netmod is closing, and wants nothing more
};

static_assert(sizeof(Frame) == 20);

}  // namespace tern::netmod
