#include "mpid/ch3/context.hpp"

#include <algorithm>

#include "mpid/ch3/engine.hpp"

namespace tern::ch3 {

MailboxId MailboxTable::add(Mailbox& mailbox) {
  if (vacant_.empty()) {
    if (places_.size() == kPlaces) {
      fail(MPI_ERR_NO_MEM, "{} communicators are in use; free some", kPlaces);
    }
    // So that remove() needs no memory.
    if (vacant_.capacity() <= places_.size()) vacant_.reserve(2 * places_.size() + 1);
    places_.push_back({});
    vacant_.push_back(places_.size() - 1);
  }
  const MailboxId id = vacant_.back();
  vacant_.pop_back();
  places_[id % kPlaces] = {&mailbox, id};
  return id;
}

void MailboxTable::remove(MailboxId id) noexcept {
  places_[id % kPlaces].mailbox = nullptr;
  vacant_.push_back(id + kPlaces);
}

Mailbox::Mailbox() : id(engine().mailboxes.add(*this)) {}

Mailbox::~Mailbox() { engine().mailboxes.remove(id); }

Context::Context() : mailbox_(new Mailbox), mailbox_id_(mailbox_->id) { mailbox_->retain(); }

Context::Context(WellKnown mailbox)
    : mailbox_(engine().mailboxes.find(static_cast<MailboxId>(mailbox))),
      mailbox_id_(mailbox_->id) {
  mailbox_->retain();
}

Context::~Context() { mailbox_->release(); }

void Context::bind(Ref<Roster> destinations, int own_rank, std::vector<MailboxId> ids) {
  destinations_ = std::move(destinations);
  peers_ = destinations_->peer_table();
  peer_count_ = destinations_->size();
  rank_ = own_rank;
  shared_id_ = ids.empty() ? mailbox_id_ : ids[0];
  const bool all_alike = std::all_of(ids.begin(), ids.end(), [&](auto id) { return id == ids[0]; });
  ids_ = all_alike ? std::vector<MailboxId>() : std::move(ids);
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
