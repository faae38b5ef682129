#include "mpid/ch3/progress/testing.hpp"

#include <algorithm>

#include "mpid/ch3/progress/absence.hpp"
#include "mpid/ch3/progress/crowding.hpp"
#include "mpid/ch3/progress/pass.hpp"
#include "mpid/ch3/progress/poll.hpp"
#include "mpid/ch3/progress/review.hpp"

namespace tern::ch3 {

namespace {

constexpr int kMostQuickTests = 64;
// A netmod cannot say how much it has, and a sender may keep up with its polls.
constexpr int kMostPollsInCatchUp = 256;

bool catch_up_is_due(const Vci& vci, Nanoseconds time) noexcept {
  return time - vci.failed_tests.last_catch_up >= vci.device.tuning.test_poll_interval;
}

bool catch_up(Vci& vci, Nanoseconds time) noexcept {
  vci.failed_tests.last_catch_up = time;
  int polls = 0;
  while (polls < kMostPollsInCatchUp && poll_sockets(vci, time)) ++polls;
  if (!catch_up_with_shared_memory(vci) && polls == 0) return false;
  move_traffic(vci);
  return true;
}

// A search for deadlock must see every test, and a connection is owed a poll after a shorter pause
// than the coarse clock can show.
bool is_calm(Vci& vci) noexcept {
  const Device& device = vci.device;
  return device.holding_since == 0 && vci.streams_awaited.empty() &&
         !(device.surveys && device.surveys->live) &&
         std::ranges::all_of(vci.netmods.entries(), [](const nemesis::PollList::Entry& entry) {
           return entry.activity == netmod::Activity::idle;
         });
}

}  // namespace

void after_failed_test(Vci& vci, Explainer explain) noexcept {
  Device& device = vci.device;
  const Nanoseconds time = now();
  vci.failed_tests.quick_left = 0;
  Waiter tester{explain, true};
  review_if_due(vci, tester, time);
  const bool was_due = catch_up_is_due(vci, time);
  bool happened = mind_absence(vci, time);
  device.for_each_vci(
      [&](Vci& each) { happened |= catch_up_is_due(each, time) && catch_up(each, time); },
      this_thread.wanted | only_channel(vci.number));
  if (happened) return;
  if (poll_awaited_sockets(vci)) return void(move_traffic(vci));
  if (visit_other_channels(vci, time, device.tuning.test_poll_interval)) return;
  if (vci.crowded() || (was_due && (device.threaded || vci.outnumbered()))) {
    return yield(vci, Released::Waiters::tell, time);
  }
  if (!is_calm(vci)) return;
  vci.failed_tests.quick_left = kMostQuickTests;
  vci.failed_tests.tick = coarse_now();
}

}  // namespace tern::ch3
