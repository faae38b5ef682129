// Where messages are matched, and the table that finds a mailbox by its id.
#pragma once

#include "mpid/ch3/matching.hpp"

namespace tern::ch3 {

class MatchQueues : public Counted {
 public:
  MatchQueues();

  // With nothing waiting on either side, the next message can go straight to a blocking receive.
  [[nodiscard]] bool idle() const noexcept { return posted.empty() && unexpected.empty(); }

  const ContextId id;
  Gauges gauges;
  PostedQueue posted{gauges};
  UnexpectedQueue unexpected{gauges};
  Task* listener = nullptr;
  CollectiveSeries* series = nullptr;

 private:
  ~MatchQueues() override;
};

// An id is a place in the table and a count of that place's uses, so a message that nobody
// received on a freed communicator does not turn up on the next one.
class ContextTable {
 public:
  ContextId add(MatchQueues& mailbox);
  void remove(ContextId id) noexcept;

  [[nodiscard]] MatchQueues* find(ContextId id) const noexcept {
    const std::size_t place = id % kPlaces;
    return place < places_.size() && places_[place].id == id ? places_[place].mailbox : nullptr;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Place& place : places_) {
      if (place.mailbox != nullptr) visit(*place.mailbox);
    }
  }

 private:
  static constexpr ContextId kPlaces = 1U << 24;

  struct Place {
    MatchQueues* mailbox;
    ContextId id;
  };
  std::vector<Place> places_;
  std::vector<ContextId> vacant_;  // the next id of each vacant place
};

}  // namespace tern::ch3
