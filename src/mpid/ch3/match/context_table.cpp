#include "mpid/ch3/match/context_table.hpp"

namespace tern::ch3 {

ContextId ContextTable::add(MatchQueues& queues) {
  if (vacant_.empty()) {
    if (places_.size() == kPlaces) {
      fail(MPI_ERR_NO_MEM, "{} communicators are in use; free some", kPlaces);
    }
    // So that remove() needs no memory.
    if (vacant_.capacity() <= places_.size()) vacant_.reserve(2 * places_.size() + 1);
    places_.push_back({});
    vacant_.push_back(places_.size() - 1);
  }
  const ContextId id = vacant_.back();
  vacant_.pop_back();
  places_[id % kPlaces] = {&queues, id};
  return id;
}

void ContextTable::remove(ContextId id) noexcept {
  places_[id % kPlaces].queues = nullptr;
  vacant_.push_back(id + kPlaces);
}

}  // namespace tern::ch3
