// A message that came before its receive: an eager one with its data, or a rendezvous offer.
#pragma once

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

struct BySourceAndTag;
struct BySource;
struct ByTag;

struct Arrival : Link<>, Link<BySourceAndTag>, Link<BySource>, Link<ByTag> {
  // With room for the data, unless the header announces a rendezvous. The data and its envelope
  // are charged to the budget until destroy().
  static Arrival& make(Peer& sender, const Header& header, const Terms& terms);
  void destroy() noexcept;
  // For one that no receive will take. Data still on its way needs the room until it is here.
  void discard() noexcept {
    unwanted = true;
    if (sender->arriving_unexpected != this) destroy();
  }

  [[nodiscard]] bool is_offer() const noexcept { return packet_of(header) == kAnnounce; }
  [[nodiscard]] bool is_whole() const noexcept {
    return !is_offer() && !cut_short && sender->arriving_unexpected != this;
  }
  std::byte* data() noexcept { return reinterpret_cast<std::byte*>(this + 1); }

  Header header{};
  Terms terms;
  Ref<Peer> sender;
  Request* claimant = nullptr;  // the receive that matched it before all its data was here
  Transport transport = Transport::self;
  bool unwanted = false;
  bool cut_short = false;  // its sender died before all its data was here
};

}  // namespace tern::ch3
