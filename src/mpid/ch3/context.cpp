#include "mpid/ch3/context.hpp"

#include <algorithm>

#include "mpid/ch3/engine.hpp"

namespace tern::ch3 {

ContextId ContextTable::add(MatchQueues& mailbox) {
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
  places_[id % kPlaces] = {&mailbox, id};
  return id;
}

void ContextTable::remove(ContextId id) noexcept {
  places_[id % kPlaces].mailbox = nullptr;
  vacant_.push_back(id + kPlaces);
}

MatchQueues::MatchQueues() : id(engine().mailboxes.add(*this)) {}

MatchQueues::~MatchQueues() { engine().mailboxes.remove(id); }

Context::Context() : mailbox_(new MatchQueues), context_id_(mailbox_->id) { mailbox_->retain(); }

Context::Context(WellKnown mailbox)
    : mailbox_(engine().mailboxes.find(static_cast<ContextId>(mailbox))),
      context_id_(mailbox_->id) {
  mailbox_->retain();
}

Context::~Context() { mailbox_->release(); }

void Context::bind(Ref<RankMap> destinations, int own_rank, std::vector<ContextId> ids) {
  destinations_ = std::move(destinations);
  peers_ = destinations_->peer_table();
  peer_count_ = destinations_->size();
  rank_ = own_rank;
  shared_id_ = ids.empty() ? context_id_ : ids[0];
  const bool all_alike = std::all_of(ids.begin(), ids.end(), [&](auto id) { return id == ids[0]; });
  ids_ = all_alike ? std::vector<ContextId>() : std::move(ids);
}

const Gauges& Context::gauges() const noexcept { return mailbox_->gauges; }

void Context::on_message(Task* task) noexcept { mailbox_->listener = task; }

void Context::set_series(CollectiveSeries* series) const noexcept { mailbox_->series = series; }

bool Context::has_transfers() const noexcept {
  bool found = false;
  engine().requests.for_each([&](const Request& request) {
    found |= request.context == this && request.stage >= Request::Stage::posted;
  });
  return found;
}

}  // namespace tern::ch3
