// The monotonic clock, read without a system call.
#pragma once

#include <cstdint>
#include <ctime>

namespace tern {

using Nanoseconds = std::int64_t;

constexpr Nanoseconds kMicrosecond = 1000;
constexpr Nanoseconds kMillisecond = 1000 * kMicrosecond;
constexpr Nanoseconds kSecond = 1000 * kMillisecond;
constexpr Nanoseconds kNever = INT64_MAX;

inline Nanoseconds now(clockid_t clock = CLOCK_MONOTONIC) noexcept {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Several times cheaper than now(), and up to a scheduler tick behind it.
inline Nanoseconds coarse_now() noexcept { return now(CLOCK_MONOTONIC_COARSE); }

}  // namespace tern
