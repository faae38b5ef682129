// The match queues of each context, and the table that finds them by a context id. The library lock
// guards the table, and each context's channel its queues.
#pragma once

#include "mpid/ch3/core/task.hpp"
#include "mpid/ch3/match/queues.hpp"

namespace tern::ch3 {

// An id is a place in the table and a count of that place's uses, so a message that nobody
// received on a freed communicator does not turn up on the next one.
class ContextTable {
 public:
  ContextId add(MatchQueues& queues);
  void remove(ContextId id) noexcept;

  // Until then, a packet on any channel may name it.
  void confine(ContextId id, int channel) noexcept {
    places_[id % kPlaces].channels = only_channel(channel);
  }

  [[nodiscard]] MatchQueues* find(ContextId id, int channel) const noexcept {
    if (id % kPlaces >= places_.size()) return nullptr;
    const Place& place = places_[id % kPlaces];
    return place.id == id && (place.channels >> channel & 1) != 0 ? place.queues : nullptr;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Place& place : places_) {
      if (place.queues != nullptr) visit(*place.queues);
    }
  }

 private:
  static constexpr ContextId kPlaces = 1U << 24;

  struct Place {
    MatchQueues* queues;
    ContextId id;
    ChannelSet channels = kLibrary;
  };
  std::vector<Place> places_;
  std::vector<ContextId> vacant_;  // the next id of each vacant place
};

class alignas(nemesis::kApart) MatchQueues : public Counted {
 public:
  MatchQueues(ContextTable& table, Gauges& totals) : id(table.add(*this)), table_(table) {
    gauges.totals = &totals;
  }

  // With nothing waiting on either side, the next message can go straight to a blocking receive.
  [[nodiscard]] bool idle() const noexcept { return posted.empty() && unexpected.empty(); }

  const ContextId id;
  PostedQueue posted;
  ContextGauges& gauges = posted.gauges;
  UnexpectedQueue unexpected{gauges};
  Task* listener = nullptr;
  CollectiveSeries* series = nullptr;

 private:
  ~MatchQueues() override { table_.remove(id); }

  ContextTable& table_;
};

}  // namespace tern::ch3
