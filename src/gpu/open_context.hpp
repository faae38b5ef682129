// One of the program's contexts, and whether Tern may now make the calls that wait for all its
// work.
#pragma once

#include "gpu/driver.hpp"
#include "util/clock.hpp"

namespace tern::gpu {

// How many of the program's streams wait for MPI to make progress. A thread of the program that
// waits for one can keep others out of the driver, so calls that can be put off then are.
inline long held_streams = 0;

class OpenContext {
 public:
  explicit OpenContext(std::unique_ptr<Context> opened) noexcept : context(std::move(opened)) {}

  // Whether the calls that need an idle context would return at once.
  bool idle() {
    // Asking a busy context takes a while.
    constexpr Nanoseconds kPause = 20 * kMillisecond;
    if (held_streams != 0 || now() < busy_until_) return false;
    if (context->idle()) return true;
    busy_until_ = now() + kPause;
    return false;
  }

  const std::unique_ptr<Context> context;

 private:
  Nanoseconds busy_until_ = 0;
};

}  // namespace tern::gpu
