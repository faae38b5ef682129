#include "mpid/ch3/arrival.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/records.hpp"

namespace tern::ch3 {

static_assert(sizeof(Arrival) < kEnvelopeCharge);

Arrival& Arrival::make(Peer& sender, const Header& header, const Terms& terms) {
  const bool offer = packet_of(header) == kAnnounce;
  auto* const arrival = new (operator new(sizeof(Arrival) + (offer ? 0 : terms.bytes))) Arrival;
  arrival->header = header;
  arrival->terms = terms;
  arrival->sender = &sender;
  arrival->transport = inward_transport(sender, header);
  if (!offer) {
    engine().unexpected_charge += charge_for(terms.bytes);
    ++sender.unexpected_eager;
  }
  return *arrival;
}

void Arrival::destroy() noexcept {
  if (!is_offer()) {
    engine().unexpected_charge -= charge_for(terms.bytes);
    --sender->unexpected_eager;
  }
  this->~Arrival();
  operator delete(this);
}

}  // namespace tern::ch3
