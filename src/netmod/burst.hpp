// Decides which sends wait for company. The first after a poll or a pause goes at once.
#pragma once

#include <cstdint>
#include <utility>

#include "util/clock.hpp"

namespace tern::netmod {

class Burst {
 public:
  // `polls` counts the netmod's polls.
  bool continues(std::uint64_t polls) noexcept {
    return std::exchange(polls_, polls) == polls && now() - last_write_ < kGap;
  }
  void note_write() noexcept { last_write_ = now(); }

 private:
  // Sends further apart than this have work between them that the transfer could overlap.
  static constexpr Nanoseconds kGap = 50 * kMicrosecond;

  std::uint64_t polls_ = 0;
  Nanoseconds last_write_ = 0;
};

}  // namespace tern::netmod
