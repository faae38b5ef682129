// What /proc shows of whether a descendant has work. What may not be read counts as idle.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "util/clock.hpp"

namespace tern::pm {

struct Activity {
  std::int64_t written = 0;  // bytes, with those of the children that it has reaped
  std::int64_t read = 0;     // by its first thread alone, since a child reads just to start
  bool blocked_in_write = false;
  Nanoseconds nap = 0;  // at most how long it has still to sleep, if it sleeps by the clock
};

Activity activity_of(pid_t process);

// The bytes that wait in its standard input, if that is a pipe other than the one with that inode.
std::optional<int> piped_input_of(pid_t process, ino_t other_than);

}  // namespace tern::pm
