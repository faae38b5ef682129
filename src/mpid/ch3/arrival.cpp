#include "mpid/ch3/arrival.hpp"

#include <cstdlib>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/records.hpp"
#include "util/memory_reserve.hpp"

namespace tern::ch3 {
namespace {

static_assert(sizeof(UnexpectedMessage) + kAllocatorOverhead == kEnvelopeCharge);

// What senders have been granted is still to come, and may have a part of the reserve.
[[gnu::cold, gnu::noinline]] void* allocate_in_shortage(std::size_t bytes) noexcept {
  void* memory = nullptr;
  while (memory == nullptr && spend_reserve(Spender::optional)) memory = std::malloc(bytes);
  if (memory == nullptr || !restore_reserve()) shrink_budget();
  return memory;
}

UnexpectedMessage* allocate_arrival(Vc& sender, const Header& header, const Terms& terms,
                                    bool has_data) noexcept {
  const std::size_t bytes = sizeof(UnexpectedMessage) + (has_data ? terms.bytes : 0);
  void* memory = std::malloc(bytes);
  if (memory == nullptr && (memory = allocate_in_shortage(bytes)) == nullptr) return nullptr;
  auto* const arrival = new (memory) UnexpectedMessage;
  arrival->header = header;
  arrival->terms = terms;
  arrival->sender = &sender;
  if (has_data) {
    engine().budget.charge += charge_for(terms.bytes);
    ++sender.unexpected_eager;
  } else if (arrival->is_held()) {
    if (engine().budget.held_offers++ == 0) engine().budget.holding_since = 0;
    if (sender.holding.offers++ == 0) sender.holding = {1, sender.unexpected_eager, coarse_now()};
  }
  return arrival;
}

}  // namespace

UnexpectedMessage* UnexpectedMessage::make(Vc& sender, const Header& header,
                                           const Terms& terms) noexcept {
  UnexpectedMessage* const arrival =
      allocate_arrival(sender, header, terms, packet_of(header) != kAnnounce);
  if (arrival != nullptr) arrival->transport = inward_transport(sender, header);
  return arrival;
}

UnexpectedMessage* UnexpectedMessage::make_room_for(const UnexpectedMessage& offer) noexcept {
  UnexpectedMessage* const arrival =
      allocate_arrival(*offer.sender, offer.header, offer.terms, true);
  if (arrival == nullptr) return nullptr;
  arrival->transport = offer.transport;
  arrival->state = State::fetching;
  arrival->fetched = true;
  return arrival;
}

void UnexpectedMessage::destroy() noexcept {
  if (!is_offer()) {
    engine().budget.charge -= charge_for(terms.bytes);
    --sender->unexpected_eager;
  } else if (is_held()) {
    --engine().budget.held_offers;
    --sender->holding.offers;
  }
  this->~UnexpectedMessage();
  std::free(this);
}

}  // namespace tern::ch3
