#include "mpid/ch3/inbound.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/failure.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/records.hpp"
#include "mpid/ch3/rendezvous.hpp"
#include "mpid/ch3/stall.hpp"

namespace tern::ch3 {
namespace {

using Stage = Request::Stage;

constexpr std::uint64_t kLongestMessage = std::uint64_t{1} << 48;

[[gnu::cold]] int truncation(const Header& message, std::size_t bytes, std::size_t room) noexcept {
  return record_error(
      MPI_ERR_TRUNCATE,
      fmt::format("the message from rank {}{} has {} bytes, but the receive buffer holds {}; "
                  "receive with a larger count, or probe for the size first",
                  message.source, message.tag < 0 ? "" : fmt::format(" with tag {}", message.tag),
                  bytes, room));
}

[[gnu::cold]] void disown(Status& outcome) noexcept {
  const int claimed = std::exchange(outcome.source, MPI_ANY_SOURCE);
  outcome.error = record_error(
      MPI_ERR_OTHER, fmt::format("a malformed message claims the impossible rank {}", claimed));
}

void set_outcome(Request& receive, const Header& message, std::size_t bytes) noexcept {
  const std::size_t room = receive.payload.remaining();
  receive.status.source = message.source;
  receive.status.tag = message.tag;
  receive.status.bytes = std::min(bytes, room);
  if (bytes > room) [[unlikely]] {
    receive.status.error = truncation(message, bytes, room);
  }
}

// For a message whose first packet is being handled.
void match(Request& receive, const Vc& sender, const Header& message, std::size_t bytes) noexcept {
  set_outcome(receive, message, bytes);
  if (!is_possible_source(*receive.context, message)) disown(receive.status);
  if (receive.tracked()) [[unlikely]] {
    record_match(receive, sender, message, inward_transport(sender, message));
  }
}

// Later messages must not pass the one that is lost, so the sender's go no further.
[[gnu::cold]] void lose_message(Vc& sender) noexcept {
  sender.starved = true;
  fail_peer(sender,
            "memory ran out here for a message that it sent before the receive was posted; leave "
            "more memory free, or lower TERN_UNEXPECTED_LIMIT");
}

void add_unexpected(MatchQueues& mailbox, UnexpectedMessage& message) noexcept {
  mailbox.unexpected.add(message);
  if (mailbox.listener != nullptr && !mailbox.listener->linked()) mailbox.listener->start_task();
}

void await_eager_data(Request& receive, Vc& sender) noexcept {
  receive.stage = Stage::arriving;
  receive.packet.kind = kEagerMore;
  receive.peer = &sender;
}

// Matches an eager message whose data will follow.
void begin_eager(Vc& sender, const Header& header, std::size_t bytes) noexcept {
  MatchQueues* const mailbox = engine().mailboxes.find(header.target);
  sender.arriving_bytes = bytes;
  if (Request* const receive = mailbox != nullptr ? mailbox->posted.take(header) : nullptr) {
    match(*receive, sender, header, bytes);
    await_eager_data(*receive, sender);
    sender.arriving_receive = receive;
    return;
  }
  UnexpectedMessage* const message = UnexpectedMessage::make(sender, header, {.bytes = bytes});
  if (message == nullptr) return lose_message(sender);
  sender.arriving_unexpected = message;
  message->unwanted = mailbox == nullptr;
  if (mailbox != nullptr) add_unexpected(*mailbox, *message);
}

void end_eager(Vc& sender) noexcept {
  if (sender.arriving_receive != nullptr) {
    return std::exchange(sender.arriving_receive, nullptr)->complete();
  }
  end_arrival(*std::exchange(sender.arriving_unexpected, nullptr));
}

void continue_eager(Vc& sender, Bytes payload) noexcept {
  if (UnexpectedMessage* const message = sender.arriving_unexpected) {
    copy_bytes(message->data() + message->terms.bytes - sender.arriving_bytes, payload.data(),
               payload.size());
  } else {
    sender.arriving_receive->payload.write(payload);
  }
  sender.arriving_bytes -= payload.size();
  if (sender.arriving_bytes == 0) end_eager(sender);
}

void handle_offer(Vc& sender, const Header& header, const Terms& terms) noexcept {
  MatchQueues* const mailbox = engine().mailboxes.find(header.target);
  if (mailbox == nullptr) return;
  if (Request* const receive = mailbox->posted.take(header)) {
    match(*receive, sender, header, terms.bytes);
    return accept_offer(*receive, sender, terms);
  }
  UnexpectedMessage* const offer = UnexpectedMessage::make(sender, header, terms);
  offer != nullptr ? add_unexpected(*mailbox, *offer) : lose_message(sender);
}

// False if the packet makes no sense.
bool handle_other_packet(Vc& sender, const Header& header, Bytes payload) noexcept {
  if (sender.mid_message()) {
    if (packet_of(header) != kEagerMore || payload.size() > sender.arriving_bytes) return false;
    continue_eager(sender, payload);
    return true;
  }
  if (header.kind == kData) {
    Request* const receive = receive_for_data(sender, header, payload.size());
    if (receive == nullptr) return false;
    receive->payload.write(payload);
    after_data(*receive);
    return true;
  }
  if (header.kind == kPush || header.kind == kPull) return handle_exposure(sender, header, payload);
  if (payload.size() != sizeof(Terms)) return false;
  Terms terms;
  std::memcpy(&terms, payload.data(), sizeof terms);
  switch (packet_of(header)) {
    case kEagerStart:
      if (terms.bytes == 0 || terms.bytes > netmod::kMaxPayload) return false;
      begin_eager(sender, header, terms.bytes);
      return true;
    case kAnnounce:
      if (terms.bytes > kLongestMessage) return false;
      handle_offer(sender, header, terms);
      return true;
    case kClear:
    case kTaken:
    case kRead:
    case kFinished:
    case kCancel:
    case kCancelled:
      return handle_reply(sender, header, terms);
    case kStall:
      return handle_stall(sender, header, terms);
    case kAsk:
      sender.awaits_grant = true;
      push_soon(sender);
      return true;
    case kGrant:
      handle_grant(sender, terms.bytes);
      return true;
    default:
      return false;
  }
}

[[gnu::noinline]] void keep_unexpected(MatchQueues& mailbox, Vc& sender, const Header& header,
                                       Bytes payload) noexcept {
  UnexpectedMessage* const message =
      UnexpectedMessage::make(sender, header, {.bytes = payload.size()});
  if (message == nullptr) return lose_message(sender);
  copy_bytes(message->data(), payload.data(), payload.size());
  add_unexpected(mailbox, *message);
}

}  // namespace

void reject(Vc& sender) noexcept { fail_peer(sender, "it sent a malformed packet"); }

void reject(MatchQueues& mailbox, UnexpectedMessage& message) noexcept {
  const Ref<Vc> sender = message.sender;
  mailbox.unexpected.remove(message);
  message.discard();
  fail_peer(*sender, "it sent a message in the name of an impossible rank");
}

bool handle_packet(Vc& sender, const Header& header, Bytes payload) noexcept {
  if (sender.failed()) [[unlikely]] {
    return false;
  }
  if (!is_whole_message(header.kind) || sender.mid_message()) {
    if (!handle_other_packet(sender, header, payload)) reject(sender);
    return packet_of(header) == kEagerMore && !sender.mid_message();
  }
  MatchQueues* const mailbox = engine().mailboxes.find(header.target);
  if (mailbox == nullptr) [[unlikely]] {
    return false;
  }
  Request* const receive = mailbox->posted.take(header);
  if (receive == nullptr) {
    keep_unexpected(*mailbox, sender, header, payload);
    return false;
  }
  const bool sated = mailbox->posted.empty();
  match(*receive, sender, header, payload.size());
  receive->payload.write(payload);
  receive->complete();
  return sated;
}

std::byte* place_packet(Vc& sender, const Header& header, std::size_t length) noexcept {
  if (sender.failed() || sender.mid_message() || length == 0) return nullptr;
  const auto fits = [&](const Request* receive) {
    return receive != nullptr && receive->payload.contiguous() &&
           length <= receive->payload.remaining();
  };
  std::byte* place = nullptr;
  if (header.kind == kData) {
    const Request* const receive = receive_for_data(sender, header, length);
    if (fits(receive)) place = receive->payload.next_byte();
  } else if (packet_of(header) == kEager && length <= netmod::kMaxBufferedPayload) {
    MatchQueues* const mailbox = engine().mailboxes.find(header.target);
    const Request* const receive = mailbox != nullptr ? mailbox->posted.find(header) : nullptr;
    if (receive != nullptr && !fits(receive)) return nullptr;
    begin_eager(sender, header, length);
    if (sender.failed()) return nullptr;
    place = receive != nullptr ? receive->payload.next_byte() : sender.arriving_unexpected->data();
  }
  sender.placed = place != nullptr;
  return place;
}

void finish_placed_packet(Vc& sender, const Header& header, std::size_t length) noexcept {
  sender.placed = false;
  if (sender.failed()) return fail_peer(sender, {});
  if (packet_of(header) == kEager) {
    sender.arriving_bytes = 0;
    return end_eager(sender);
  }
  Request& receive = *receive_for_data(sender, header, length);
  receive.payload.skip(length);
  after_data(receive);
}

void receive_arrival(Request& receive, UnexpectedMessage& message) noexcept {
  const Ref<Vc> sender = message.sender;
  if (message.is_arriving()) {
    message.claimant = &receive;
    // A fetch is a transfer of its own, through which any failure of the sender comes.
    if (message.fetched) return void(receive.stage = Stage::idle);
    return await_eager_data(receive, *sender);
  }
  set_outcome(receive, message.header, message.terms.bytes);
  if (receive.tracked()) record_match(receive, *sender, message.header, message.transport);
  if (message.state == UnexpectedMessage::State::cut_short) {
    complete_as_failed(receive, *sender);
  } else if (message.is_offer()) {
    accept_offer(receive, *sender, message.terms);
  } else {
    receive.payload.write({message.data(), message.terms.bytes});
    receive.complete();
  }
  message.destroy();
}

void end_arrival(UnexpectedMessage& message) noexcept {
  if (message.claimant != nullptr) {
    receive_arrival(*message.claimant, message);
  } else if (message.unwanted) {
    message.destroy();
  }
}

void abandon_arriving(Vc& sender) noexcept {
  sender.arriving_bytes = 0;
  sender.arriving_receive = nullptr;
  if (sender.arriving_unexpected == nullptr) return;
  sender.arriving_unexpected->state = UnexpectedMessage::State::cut_short;
  end_eager(sender);
}

}  // namespace tern::ch3
