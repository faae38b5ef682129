// How packets lie in a stream of bytes, in the host's byte order.
#pragma once

#include <cstdint>

#include "tern/netmod.hpp"

namespace tern::netmod {

struct Frame {
  static constexpr std::size_t kBareSize = 20;
  static constexpr std::size_t kShortestPadded = 2048;

  std::uint32_t length;  // of the payload that follows, or a Goodbye
  Header header;
  std::byte padding[44] = {};

  // A long payload starts a whole cache line after its frame. The kernel copies with `rep movsb`,
  // which some processors run several times slower if its two sides are a few bytes out of step.
  [[nodiscard]] std::size_t size() const noexcept {
    return length >= kShortestPadded && length <= kMaxPayload ? sizeof(Frame) : kBareSize;
  }
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept {
    return {reinterpret_cast<const std::byte*>(this), size()};
  }
};

// The last frame in one direction.
enum class Goodbye : std::uint32_t {
  none = 0,
  for_now = 0xfffffffe,   // the other side replies in kind once it has sent what it has
  for_good = 0xffffffff,  // the netmod is closing, and wants nothing more
};

static_assert(sizeof(Frame) == 64);

}  // namespace tern::netmod
