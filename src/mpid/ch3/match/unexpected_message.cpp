#include "mpid/ch3/match/unexpected_message.hpp"

#include <cstdlib>

#include "mpid/ch3/core/records.hpp"
#include "util/memory_reserve.hpp"

namespace tern::ch3 {

namespace {

static_assert(sizeof(UnexpectedMessage) + kAllocatorOverhead == kEnvelopeCharge);

// What senders have been granted is still to come, and may have a part of the reserve.
[[gnu::cold, gnu::noinline]] void* allocate_in_shortage(Account& account,
                                                        std::size_t bytes) noexcept {
  void* memory = nullptr;
  while (memory == nullptr && spend_reserve(Spender::optional)) memory = std::malloc(bytes);
  if (memory == nullptr || !restore_reserve()) account.shrink_budget();
  return memory;
}

UnexpectedMessage* allocate_message(Vc& sender, const Header& header, const Rts& rts,
                                    bool has_data) noexcept {
  const std::size_t bytes = sizeof(UnexpectedMessage) + (has_data ? rts.length : 0);
  void* memory = std::malloc(bytes);
  if (memory == nullptr) memory = allocate_in_shortage(sender.account, bytes);
  if (memory == nullptr) return nullptr;
  auto* const message = new (memory) UnexpectedMessage;
  message->header = header;
  message->rts = rts;
  message->sender = &sender;
  if (has_data) {
    sender.account.charge += charge_for(rts.length);
    ++sender.unexpected_eager;
  } else if (message->is_held()) {
    ++sender.account.held_messages;
    if (sender.holding.messages++ == 0) sender.holding = {1, sender.unexpected_eager, coarse_now()};
  }
  return message;
}

}  // namespace

UnexpectedMessage* UnexpectedMessage::make(Vc& sender, const Header& header,
                                           const Rts& rts) noexcept {
  UnexpectedMessage* const message =
      allocate_message(sender, header, rts, packet_of(header) != kRts);
  if (message != nullptr) message->transport = inward_transport(sender, header);
  return message;
}

UnexpectedMessage* UnexpectedMessage::make_room_for(const UnexpectedMessage& held) noexcept {
  UnexpectedMessage* const message = allocate_message(*held.sender, held.header, held.rts, true);
  if (message == nullptr) return nullptr;
  message->transport = held.transport;
  message->state = State::fetching;
  message->fetched = true;
  return message;
}

void UnexpectedMessage::destroy() noexcept {
  if (!is_rts()) {
    sender->account.charge -= charge_for(length());
    --sender->unexpected_eager;
  } else if (is_held()) {
    --sender->account.held_messages;
    --sender->holding.messages;
  }
  this->~UnexpectedMessage();
  std::free(this);
}

}  // namespace tern::ch3
