// The timer that wakes the helper thread once the program has stayed outside MPI for a while. It
// runs only while there may be work for the helper, and a program that keeps making progress keeps
// putting it off. Any thread may call it.
#pragma once

#include <atomic>
#include <mutex>

#include "mpid/ch3/core/channel_set.hpp"
#include "util/clock.hpp"

namespace tern::ch3 {

class Watch {
 public:
  static constexpr Nanoseconds kPeriod = kMillisecond;
  // With no work, a remote peer may still want a connection, credits or an answer to a cancel.
  static constexpr Nanoseconds kIdlePeriod = 50 * kMillisecond;

  // A timerfd, or -1 while there is no helper.
  void use_timer(int timer) noexcept;

  // Relaxed: only a channel's holder changes its bit, and the rest are hints.
  [[nodiscard]] bool covers(int channel) const noexcept {
    return includes(with_work_.load(std::memory_order_relaxed), only_channel(channel));
  }
  [[nodiscard]] bool has_short_period() const noexcept {
    return period_.load(std::memory_order_relaxed) == kPeriod;
  }
  [[nodiscard]] bool needs_renewal(Nanoseconds time) const noexcept {
    return time >= renew_at_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool covers_remote_peers() const noexcept {
    return remote_peers_.load(std::memory_order_relaxed);
  }

  void cover(int channel, bool has_work) noexcept;
  void cover_remote_peers(bool any) noexcept;
  // Starts a new period.
  void renew() noexcept;
  // For the helper, which holds the library: that time in place of a period, until renew().
  void set_deadline(Nanoseconds time) noexcept;
  // While a thread of the program sleeps in MPI, it does the helper's work.
  void pause(bool paused) noexcept;
  [[nodiscard]] bool paused() const noexcept { return paused_; }

  // The channels on which a neighbour has sent something that nobody may have read. They count as
  // having work from the next renewal.
  std::atomic<ChannelSet> summoned = 0;

 private:
  void start_period(Nanoseconds time) noexcept;
  void set_timer(Nanoseconds deadline) noexcept;

  std::atomic<ChannelSet> with_work_ = 0;
  std::atomic<Nanoseconds> period_ = kNever;
  std::atomic<Nanoseconds> renew_at_ = kNever;
  std::atomic<bool> remote_peers_ = false;
  std::atomic<bool> paused_ = false;
  std::mutex changing_;  // for every write but to `summoned`
  int timer_ = -1;
  bool set_ = false;
  Nanoseconds next_early_stop_ = 0;
};

}  // namespace tern::ch3
