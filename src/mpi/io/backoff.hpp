// Pauses between tries for a lock. They grow, and differ among processes so that one comes first.
#pragma once

#include <algorithm>
#include <ctime>

#include "util/clock.hpp"

namespace tern::io {

class Backoff {
 public:
  void pause() noexcept {
    const timespec length{0, now() % longest_};
    nanosleep(&length, nullptr);
    longest_ = std::min(2 * longest_, 5 * kMillisecond);
  }

 private:
  Nanoseconds longest_ = 20 * kMicrosecond;
};

}  // namespace tern::io
