#include "pm/proxy/leftovers.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tern::pm {
namespace {

constexpr Nanoseconds kLookPeriod = 200 * kMillisecond;
// Work before this may be only a daemon's start, and a shorter wait needs no word.
constexpr Nanoseconds kSettling = kSecond;
// With no sign of work for this long, what is left is idle.
constexpr Nanoseconds kQuiet = 2 * kSecond;
// The longest pause that work may have with no time set for its end, such as a wait for a server.
constexpr Nanoseconds kLongestPause = 10 * kSecond;
// A loop that only polls takes under a tenth of a CPU. The kernel counts in ticks of 10 ms.
constexpr int kIdleShare = 10;
constexpr Nanoseconds kWorkingCpu = 30 * kMillisecond;
constexpr int kMostNames = 6;

bool is_runnable(const ProcessStatus& status) { return status.state == 'R' || status.state == 'D'; }

// No script is left to go on after it.
bool ends_with_nap(const ProcessStatus& status) {
  return status.name == "sleep" && status.parent == getpid();
}

double in_seconds(Nanoseconds time) { return static_cast<double>(time) / kSecond; }

}  // namespace

void Leftovers::kill_all_but_filters() {
  over_ = true;
  for (const ProcessStatus& status : descendants()) {
    if (piped_input_of(status.process, job_input_)) {
      over_ = false;
    } else {
      kill(status.process, SIGKILL);
    }
  }
}

// It takes two looks to tell whether something works.
void Leftovers::wait_at_most(Nanoseconds patience) {
  const Nanoseconds wanted = awake_time() + std::min(patience, kNever / 2);
  limit_ = std::min(limit_, std::max(wanted, began_ + 2 * kLookPeriod));
}

void Leftovers::watch(EventLoop& loop) {
  loop.at(last_look_ + kLookPeriod, [this] { look(); });
}

bool Leftovers::shows_work(Sighting& present, const Sighting& earlier) const {
  const Activity& activity = present.activity;
  if (activity.blocked_in_write || piped_input_of(present.status.process, job_input_) > 0) {
    return true;
  }
  if (earlier.status.process == 0) return last_look_ != began_ && activity.written > 0;

  const Nanoseconds allowance = (awake_time() - last_look_) / kIdleShare;
  const Nanoseconds used = present.status.cpu_time - earlier.status.cpu_time;
  const Nanoseconds excess = std::max<Nanoseconds>(earlier.excess_cpu + used - allowance, 0);
  present.excess_cpu = excess % kWorkingCpu;
  return excess >= kWorkingCpu || (is_runnable(present.status) && is_runnable(earlier.status)) ||
         activity.written != earlier.activity.written || activity.read != earlier.activity.read;
}

// A sleep is waited out if work may follow it and the limit leaves time for that.
bool Leftovers::awaits_nap(const Sighting& sighting) const {
  const Nanoseconds nap = sighting.activity.nap;
  return nap <= kLongestPause ||
         (!ends_with_nap(sighting.status) && nap < limit_ - began_ - kQuiet);
}

void Leftovers::look() {
  const Nanoseconds time = awake_time();
  const bool settled = time >= began_ + kSettling;
  std::map<pid_t, Sighting> earlier = std::exchange(seen_, {});
  Nanoseconds busy_until = 0;
  Nanoseconds nap = 0;
  bool oversleeps = false;
  for (const ProcessStatus& status : descendants()) {
    const Sighting& before = earlier[status.process];
    Sighting& present =
        seen_[status.process] = {status, activity_of(status.process), 0, before.busy_until};
    if (shows_work(present, before)) {
      last_work_ = time;
      present.busy_until = settled ? time + kLongestPause : began_ + kSettling;
    }
    if (!awaits_nap(present)) {
      oversleeps |= !ends_with_nap(status);
      present.activity.nap = 0;
    }
    nap = std::max(nap, present.activity.nap);
    busy_until = std::max(busy_until, present.busy_until);
  }
  // One sleep is waited out, as in "sleep 5; tar ...", but not a loop of them that does nothing.
  longest_nap_ = last_work_ == time ? nap : std::max(longest_nap_, nap);
  last_look_ = time;

  const bool idle = time >= std::max(busy_until, last_work_ + longest_nap_ + kQuiet);
  over_ = idle || time >= limit_;
  const std::string busy = idle ? "" : names(true);
  if (over_ && !busy.empty()) {
    link_.send(Message("cut").add("names", busy));
  } else if (over_ && oversleeps) {
    link_.send(Message("notice").add(
        "text", "killed what was left, which would have slept past the limit: " + names(false)));
  } else if (over_ && announced_ && !seen_.empty()) {
    link_.send(Message("notice").add("text", "killed what was left idle: " + names(false)));
  } else if (settled && !busy.empty() && !std::exchange(announced_, true)) {
    const std::string limit =
        limit_ >= kNever / 2 ? "" : fmt::format(" up to {:.0f} s", in_seconds(limit_ - began_));
    link_.send(Message("notice").add(
        "text", fmt::format("waiting{} for what the ranks left running: {}", limit, busy)));
  }
}

std::string Leftovers::names(bool busy_only) const {
  std::string text;
  int count = 0;
  for (const auto& [process, sighting] : seen_) {
    if (busy_only && sighting.busy_until <= last_look_ && sighting.activity.nap <= 0) continue;
    if (++count > kMostNames) continue;
    text += fmt::format("{}{} (process {})", count == 1 ? "" : ", ", sighting.status.name, process);
  }
  return count > kMostNames ? fmt::format("{} and {} more", text, count - kMostNames) : text;
}

}  // namespace tern::pm
