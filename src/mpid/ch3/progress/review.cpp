#include "mpid/ch3/progress/review.hpp"

#include "mpid/ch3/progress/deadlock.hpp"
#include "mpid/ch3/progress/inquiry.hpp"
#include "mpid/ch3/progress/mismatch.hpp"
#include "mpid/ch3/progress/stall.hpp"

namespace tern::ch3 {

namespace {

constexpr Nanoseconds kPauseBetweenReviews = 200 * kMicrosecond;

void note_start(const Device& device, Waiter& waiter, Nanoseconds time) noexcept {
  if (waiter.since != 0) return;
  waiter.since = time;
  waiter.next_review = time + device.tuning.short_patience;
}

}  // namespace

Nanoseconds review(Device& device, Waiter& waiter, Nanoseconds time) noexcept {
  note_start(device, waiter, time);
  const Holding library(device.locks, kLibrary);
  if (device.wants_review) device.wants_review = false;
  attend_to_launcher(device, waiter, time);
  Nanoseconds again = std::min({look_for_deadlock(device, waiter, time),
                                compare_waiter(device, waiter, time), compare_tasks(device, time)});
  for_each_waiter(
      device, [&](Waiter& other) { again = std::min(again, compare_waiter(device, other, time)); });
  waiter.next_review = std::min(again, time + device.tuning.short_patience);
  device.next_review = time + kPauseBetweenReviews;
  return again;
}

void look_for_reason(Vci& vci, Nanoseconds time) noexcept {
  Device& device = vci.device;
  const bool first = vci.number == 0;
  if (first) listen_to_launcher(device, time);
  const bool found = vci.account.held_messages != 0 ||
                     (first && device.surveys && device.surveys->live) ||
                     (!vci.tasks.empty() && time >= device.next_task_comparison);
  if (found && !device.wants_review) device.wants_review = true;
}

void review_if_due(Vci& vci, Waiter& waiter, Nanoseconds time) noexcept {
  Device& device = vci.device;
  if (device.locks.several_open()) {
    note_start(device, waiter, time);
    look_for_reason(vci, time);
    const bool has_reason = device.wants_review || time >= waiter.next_review;
    if (!device.inquiry.open && !(has_reason && time >= device.next_review)) return;
  }
  review(device, waiter, time);
}

void answer_if_asked(Device& device, Waiter& waiter) noexcept {
  const Nanoseconds time = coarse_now();
  note_start(device, waiter, time);
  if (!device.inquiry.open) return;
  const Holding library(device.locks, kLibrary);
  attend_to_launcher(device, waiter, time);
}

void review_in_passing(Vci& vci, Nanoseconds time) noexcept {
  Device& device = vci.device;
  if (device.tuning.busy_poll_interval == kNever) return;
  if (vci.number == 0) listen_to_launcher(device, time);
  if (!device.inquiry.open) return;
  const Holding library(device.locks, kLibrary);
  attend_to_launcher_in_passing(device, time);
}

}  // namespace tern::ch3
