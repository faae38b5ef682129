// The active netmods, each polled at its own period.
//
// A pass costs one decrement and one branch however many there are: the list counts down to the
// nearest poll. It also stops every kLongestCountdown passes, for the device to look at the clock.
#pragma once

#include <tern/netmod.hpp>

#include <list>
#include <memory>

namespace tern::nemesis {

class PollList {
 public:
  static constexpr std::int64_t kLongestCountdown = 128;

  struct Entry {
    std::string name;
    std::unique_ptr<netmod::Netmod> netmod;
    netmod::Activity activity = netmod::Activity::idle;
    std::int64_t period = 0;
    std::int64_t next_poll = 0;  // the number of the pass
    std::int64_t polls = 0;
  };

  PollList(std::int64_t idle_period, std::int64_t active_period) noexcept
      : idle_period_(idle_period), active_period_(active_period) {}

  Entry& add(std::string name, std::unique_ptr<netmod::Netmod> netmod);
  void set_periods(std::int64_t idle_period, std::int64_t active_period) noexcept {
    idle_period_ = idle_period;
    active_period_ = active_period;
    for (Entry& entry : entries_) refresh(entry);
  }
  void clear() noexcept { entries_.clear(); }
  std::list<Entry>& entries() noexcept { return entries_; }

  // Counts a pass. If true, call poll_due.
  bool count_pass() noexcept { return --countdown_ <= 0; }
  [[nodiscard]] std::int64_t passes() const noexcept { return countdown_ends_ - countdown_; }

  // Each says whether anything happened.
  bool poll_due(std::int64_t longest_countdown) noexcept;
  bool poll_all() noexcept;
  bool poll_connected() noexcept;
  bool poll(Entry& entry, netmod::Endpoint* expected = nullptr) noexcept;

  // Call after any other call into a netmod, which may have changed its period.
  void refresh(Entry& entry) noexcept;

  // Whether a netmod is running, and so may be asked only to send.
  [[nodiscard]] bool inside_poll() const noexcept { return being_polled_ != nullptr; }
  [[nodiscard]] const Entry* being_polled() const noexcept { return being_polled_; }

 private:
  void poll_within(Entry& entry, std::int64_t passes_from_now) noexcept;

  std::int64_t countdown_ = kLongestCountdown;
  std::int64_t countdown_ends_ = kLongestCountdown;  // the number of the pass
  std::int64_t idle_period_;
  std::int64_t active_period_;
  const Entry* being_polled_ = nullptr;
  std::list<Entry> entries_;
};

}  // namespace tern::nemesis
