#include "mpid/ch3/protocol/dispatch.hpp"

#include "mpid/ch3/protocol/cancel.hpp"
#include "mpid/ch3/protocol/envelope.hpp"
#include "mpid/ch3/protocol/held.hpp"
#include "mpid/ch3/protocol/rendezvous.hpp"
#include "mpid/ch3/vci/flow_control.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

namespace {

constexpr std::uint64_t kLongestMessage = std::uint64_t{1} << 48;

// Each handler gives false if its packet makes no sense.

bool handle_eager_start(Vc& sender, const Header& header, const EagerStart& start) noexcept {
  if (start.length == 0 || start.length > netmod::kMaxPayload) return false;
  begin_eager(sender, header, start.length);
  return true;
}

bool handle_checked_rts(Vc& sender, const Header& header, const Rts& rts) noexcept {
  if (rts.length > kLongestMessage || (rts.ticket != 0 && sender.path != Path::segment))
    return false;
  handle_rts(sender, header, rts);
  return true;
}

bool handle_credit_grant(Vc& sender, const Header& /*header*/, const CreditGrant& grant) noexcept {
  handle_grant(sender, grant);
  return true;
}

template <class Body>
bool pass_body(bool (&handler)(Vc&, const Header&, const Body&) noexcept, Vc& sender,
               const Header& header, Bytes payload) noexcept {
  const std::optional<Body> body = body_in<Body>(payload);
  return body && handler(sender, header, *body);
}

bool handle_other_packet(Vc& sender, const Header& header, Bytes payload) noexcept {
  const Packet packet = packet_of(header);
  if (sender.mid_message()) {
    if (packet != kEagerMore || payload.size() > sender.arriving_bytes) return false;
    continue_eager(sender, payload);
    return true;
  }
  const auto pass = [&](auto& handler) { return pass_body(handler, sender, header, payload); };
  switch (packet) {
    case kData:
      return handle_data(sender, header, payload);
    case kEagerStart:
      return pass(handle_eager_start);
    case kRts:
      return pass(handle_checked_rts);
    case kCts:
      return pass(handle_cts);
    case kShare:
      return pass(handle_share);
    case kFin:
      return pass(handle_fin);
    case kPush:
      return pass(handle_push);
    case kPull:
      return pass(handle_pull);
    case kRead:
      return pass(handle_read);
    case kDataEnd:
      return pass(handle_data_end);
    case kCancel:
      return pass(handle_cancel);
    case kCancelled:
      return pass(handle_cancelled);
    case kWithdrawn:
      return pass(handle_withdrawn);
    case kRefusal:
      return pass(handle_refusal);
    case kCreditRequest:
      sender.awaits_credits = true;
      push_soon(sender);
      return payload.empty();
    case kCreditGrant:
      return pass(handle_credit_grant);
    default:
      return sender.vci.device.handle_stall(sender, header, payload);
  }
}

}  // namespace

bool handle_packet(Vc& sender, const Header& header, Bytes payload) noexcept {
  if (sender.failed()) [[unlikely]] {
    return false;
  }
  if (is_whole_message(header.kind) && !sender.mid_message()) {
    return handle_whole_message(sender, header, payload);
  }
  if (!handle_other_packet(sender, header, payload)) reject(sender);
  return packet_of(header) == kEagerMore && !sender.mid_message();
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
    MatchQueues* const queues = sender.vci.queues_for(header.target);
    const Request* const receive = queues != nullptr ? queues->posted.find(header) : nullptr;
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
  if (sender.failed()) return fail_vc(sender, {});
  if (packet_of(header) == kEager) return end_eager(sender);
  Request& receive = *receive_for_data(sender, header, length);
  receive.payload.skip(length);
  after_data(receive);
}

}  // namespace tern::ch3
