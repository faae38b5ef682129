#include "mpid/ch3/progress/review.hpp"

#include "mpid/ch3/progress/deadlock.hpp"
#include "mpid/ch3/progress/inquiry.hpp"
#include "mpid/ch3/progress/mismatch.hpp"
#include "mpid/ch3/progress/stall.hpp"

namespace tern::ch3 {

namespace {

constexpr Nanoseconds kPeriodOfLongWait = 10 * kMillisecond;
constexpr Nanoseconds kPeriodWhileHolding = 200 * kMicrosecond;

void note_start(Waiter& waiter, Nanoseconds time) noexcept {
  if (waiter.since != 0) return;
  waiter.since = time;
  waiter.next_review = time + kPeriodOfLongWait;
}

}  // namespace

Nanoseconds review(Device& device, Waiter& waiter, Nanoseconds time) noexcept {
  note_start(waiter, time);
  const Holding library(device.locks, kLibrary);
  attend_to_launcher(device, waiter, time);
  const Nanoseconds next_survey = look_for_deadlock(device, waiter, time);
  Nanoseconds again =
      std::min({next_survey, compare_waiter(device, waiter, time), compare_tasks(device, time)});
  for_each_waiter(
      device, [&](Waiter& other) { again = std::min(again, compare_waiter(device, other, time)); });
  waiter.next_review = time + kPeriodOfLongWait;
  device.next_review =
      time + (next_survey != kNever && device.holding_since != 0 ? kPeriodWhileHolding
                                                                 : kPeriodOfLongWait);
  return again;
}

void review_if_due(Vci& vci, Waiter& waiter, Nanoseconds time) noexcept {
  Device& device = vci.device;
  note_start(waiter, time);
  if (!device.locks.several_open() || time >= std::min(device.next_review, waiter.next_review) ||
      device.inquiry.question != 0) {
    review(device, waiter, time);
  }
}

void answer_if_asked(Device& device, Waiter& waiter) noexcept {
  const Nanoseconds time = coarse_now();
  note_start(waiter, time);
  if (device.inquiry.question == 0) return;
  const Holding library(device.locks, kLibrary);
  attend_to_launcher(device, waiter, time);
}

void review_in_passing(Device& device, Nanoseconds time) noexcept {
  if (time < device.inquiry.next_look && device.inquiry.question == 0) return;
  if (device.tuning.busy_poll_interval == kNever) return;
  const Holding library(device.locks, kLibrary);
  attend_to_launcher_in_passing(device, time);
}

}  // namespace tern::ch3
