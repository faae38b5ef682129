// A message that came before its receive: an eager one with its data, or the RTS of a rendezvous.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

struct BySourceAndTag;
struct BySource;
struct ByTag;

struct UnexpectedMessage : Link<>, Link<BySourceAndTag>, Link<BySource>, Link<ByTag> {
  enum class State : std::uint8_t {
    plain,
    fetching,   // it was a held RTS, and its data has been asked for
    cut_short,  // its sender died before all its data was here
  };

  // With room for the data, unless the header is an RTS's. The data and its envelope are charged to
  // the budget until destroy(). Null if there is no memory.
  static UnexpectedMessage* make(Vc& sender, const Header& header, const Rts& rts) noexcept;
  // The same for the data of a held RTS, which is to be fetched.
  static UnexpectedMessage* make_room_for(const UnexpectedMessage& held) noexcept;
  void destroy() noexcept;
  // For one that no receive will take. Data still on its way needs the room until it is here.
  void discard() noexcept {
    unwanted = true;
    if (!is_arriving()) destroy();
  }

  [[nodiscard]] std::size_t length() const noexcept { return rts.length; }
  [[nodiscard]] bool is_rts() const noexcept { return packet_of(header) == kRts && !fetched; }
  [[nodiscard]] bool is_held() const noexcept { return is_rts() && rts.held != 0; }
  [[nodiscard]] bool is_arriving() const noexcept {
    return sender->arriving_unexpected == this || state == State::fetching;
  }
  [[nodiscard]] bool is_whole() const noexcept {
    return !is_rts() && state == State::plain && sender->arriving_unexpected != this;
  }
  std::byte* data() noexcept { return reinterpret_cast<std::byte*>(this + 1); }

  Header header{};
  Rts rts;  // an eager message has only its length
  Ref<Vc> sender;
  Request* claimant = nullptr;  // the receive that matched it before all its data was here
  Transport transport = Transport::self;
  bool unwanted = false;
  State state = State::plain;
  bool fetched = false;
};

}  // namespace tern::ch3
