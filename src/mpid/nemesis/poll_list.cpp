#include "mpid/nemesis/poll_list.hpp"

namespace tern::nemesis {

using netmod::Activity;

PollList::Entry& PollList::add(std::string name, std::unique_ptr<netmod::Netmod> netmod) {
  Entry& entry = entries_.emplace_back(Entry{std::move(name), std::move(netmod)});
  entry.next_poll = INT64_MAX;
  refresh(entry);
  return entry;
}

void PollList::poll_within(Entry& entry, std::int64_t passes_from_now) noexcept {
  const std::int64_t current = passes();
  entry.next_poll = std::min(entry.next_poll, current + passes_from_now);
  if (entry.next_poll < countdown_ends_) {
    countdown_ends_ = entry.next_poll;
    countdown_ = countdown_ends_ - current;
  }
}

void PollList::refresh(Entry& entry) noexcept {
  entry.activity = entry.netmod->activity();
  entry.period = entry.activity == Activity::idle ? idle_period_ : active_period_;
  poll_within(entry, entry.activity == Activity::sending ? 1 : entry.period);
}

bool PollList::poll(Entry& entry, netmod::Endpoint* expected) noexcept {
  being_polled_ = &entry;
  const bool happened = entry.netmod->poll(expected);
  being_polled_ = nullptr;
  ++entry.polls;
  entry.next_poll = INT64_MAX;
  refresh(entry);
  if (happened) poll_within(entry, 1);  // more may be behind it
  return happened;
}

bool PollList::poll_due(std::int64_t longest_countdown) noexcept {
  const std::int64_t current = passes();
  countdown_ = longest_countdown;
  countdown_ends_ = current + longest_countdown;
  bool happened = false;
  for (Entry& entry : entries_) {
    if (entry.next_poll <= current) {
      happened |= poll(entry);
    } else {
      poll_within(entry, entry.next_poll - current);
    }
  }
  return happened;
}

bool PollList::poll_all() noexcept {
  bool happened = false;
  for (Entry& entry : entries_) happened |= poll(entry);
  return happened;
}

bool PollList::poll_connected() noexcept {
  bool happened = false;
  for (Entry& entry : entries_) {
    if (entry.activity != Activity::idle) happened |= poll(entry);
  }
  return happened;
}

}  // namespace tern::nemesis
