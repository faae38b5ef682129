// One pass of progress on a channel, the clock that keeps long polling periods from delaying first
// contact, and visits to the channels that no other thread attends. The caller holds the channel.
// Each call may let other threads in, and says whether anything happened.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Over shared memory, the netmods that are due, and the tasks.
bool make_pass(Vci& vci) noexcept;
// The same on each channel that the call holds.
bool make_passes(Device& device) noexcept;
// On every channel, looking everywhere, due or not.
bool make_full_passes(Device& device) noexcept;

[[gnu::noinline]] void end_countdown_outside_pass(Vci& vci) noexcept;
// For a call that succeeded without waiting: counts as a pass towards the netmods' periods.
inline void count_pass(Vci& vci) noexcept {
  if (vci.netmods.count_pass()) [[unlikely]] {
    end_countdown_outside_pass(vci);
  }
}

// The polls of sockets that go by the clock or by need, and not by period.
bool poll_sockets(Vci& vci, Nanoseconds time) noexcept;
// If TERN_TEST_POLL_INTERVAL has gone by.
bool poll_sockets_if_stale(Vci& vci, Nanoseconds time) noexcept;
// If some request can complete in no other way.
bool poll_awaited_sockets(Vci& vci) noexcept;
// A pass without the netmods, and then the last part of that.
bool move_traffic(Vci& vci) noexcept;
bool advance_tasks(Vci& vci) noexcept;

// Says that this thread is making progress on the channel, so that others leave it alone.
void attend(Vci& vci, Nanoseconds time) noexcept;
void stop_attending(Vci& vci) noexcept;
bool another_thread_attends(const Vci& vci, Nanoseconds time) noexcept;
// If it is time to. Their sockets are polled if that long has gone by.
bool visit_other_channels(Vci& vci, Nanoseconds time, Nanoseconds socket_interval) noexcept;

}  // namespace tern::ch3
