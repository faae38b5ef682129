// Sleeping until a peer, a socket or another thread has something for this process.
#pragma once

#include <poll.h>

#include "mpid/ch3/progress.hpp"

namespace tern::ch3 {

// While it lasts, a descriptor ends any sleep.
class WakingDescriptor : public Link<> {
 public:
  WakingDescriptor(int descriptor, short events) noexcept;
  WakingDescriptor(const WakingDescriptor&) = delete;
  WakingDescriptor& operator=(const WakingDescriptor&) = delete;
  ~WakingDescriptor() { unlink(); }

  pollfd wanted;
};

// Sleeps once, unless a last look finds work or `wanted` true. Says whether there is a sign of
// work.
bool sleep_unless(Condition wanted, Nanoseconds deadline);

// For a task that waits for the clock: a sleep after this pass ends by then.
void advance_tasks_at(Nanoseconds time) noexcept;

// Ends the sleep of another thread, if one is asleep.
void wake_sleeping_thread() noexcept;

}  // namespace tern::ch3
