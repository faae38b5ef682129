#include "mpid/ch3/vci/watch.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <utility>

namespace tern::ch3 {

namespace {

// Stopping the timer as soon as the work is done saves a wake-up if the program then computes, and
// wastes two system calls if more work follows. So it is done once a period, and in short bursts.
constexpr int kEarlyStopsInBurst = 8;

}  // namespace

void Watch::use_timer(int timer) noexcept {
  const std::scoped_lock lock(changing_);
  timer_ = timer;
  set_ = false;
  start_period(now());
}

void Watch::cover(int channel, bool has_work) noexcept {
  if (covers(channel) == has_work) return;
  const std::scoped_lock lock(changing_);
  const bool any_work = (with_work_ ^= only_channel(channel)) != 0;
  const Nanoseconds time = now();
  if (has_work) {
    if (period_ != kPeriod || needs_renewal(time)) start_period(time);
  } else if (!any_work && period_ == kPeriod && time >= next_early_stop_) {
    next_early_stop_ = std::max(next_early_stop_, time - kEarlyStopsInBurst * kPeriod) + kPeriod;
    start_period(time);
  }
}

void Watch::cover_remote_peers(bool any) noexcept {
  if (covers_remote_peers() == any) return;
  const std::scoped_lock lock(changing_);
  remote_peers_ = any;
  if (period_ != kPeriod) start_period(now());
}

void Watch::renew() noexcept {
  const std::scoped_lock lock(changing_);
  start_period(now());
}

void Watch::set_deadline(Nanoseconds time) noexcept {
  const std::scoped_lock lock(changing_);
  period_ = renew_at_ = kNever;
  set_timer(time);
}

void Watch::pause(bool paused) noexcept {
  const std::scoped_lock lock(changing_);
  paused_ = paused;
  start_period(now());
}

void Watch::start_period(Nanoseconds time) noexcept {
  const bool has_work = (with_work_ | summoned) != 0;
  if (timer_ < 0 || paused_ || !(has_work || remote_peers_)) {
    period_ = renew_at_ = kNever;
    return set_timer(kNever);
  }
  const Nanoseconds period = period_ = has_work ? kPeriod : kIdlePeriod;
  renew_at_ = time + period / 2;
  set_timer(time + period);
}

void Watch::set_timer(Nanoseconds deadline) noexcept {
  const bool was_set = std::exchange(set_, deadline != kNever);
  if (timer_ < 0 || (!was_set && !set_)) return;
  itimerspec setting{};
  if (set_) setting.it_value = {deadline / kSecond, deadline % kSecond};
  timerfd_settime(timer_, TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace tern::ch3
