#include "mpid/ch3/rendezvous.hpp"

#include "mpid/ch3/crowding.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/shared_heap.hpp"
#include "util/memcheck.hpp"

namespace tern::ch3 {
namespace {

using Stage = Request::Stage;

void copy_within_process(Payload& from, Payload& to) noexcept {
  if (to.contiguous()) return from.read(to.next_byte(), to.remaining());
  constexpr std::size_t kPiece = 32768;
  while (to.remaining() != 0) {
    const Bytes piece = from.view(std::min(to.remaining(), kPiece));
    to.write(piece);
    from.skip(piece.size());
  }
}

// Two cores copying through a ring beat the kernel's single copy, unless they cannot both run.
bool prefers_cross_memory(std::size_t bytes) noexcept {
  switch (engine().tuning.cross_memory) {
    case Tuning::CrossMemory::on:
      return true;
    case Tuning::CrossMemory::off:
      return false;
    case Tuning::CrossMemory::automatic:
      break;
  }
  return bytes > engine().tuning.eager_limit && crowded();
}

bool copy_from_heap(const Peer& sender, const Terms& offer, Payload& to) noexcept {
  if (sender.path != Path::segment) return false;
  const std::byte* const from = heap_address(offer.address, to.remaining());
  if (from == nullptr) return false;
  memcheck::mark_defined(from, to.remaining());
  to.write({from, to.remaining()});
  return true;
}

bool copy_across_processes(Peer& sender, const Terms& offer, const Payload& to) noexcept {
  return sender.path == Path::segment && offer.address != 0 && to.contiguous() &&
         prefers_cross_memory(to.remaining()) &&
         sender.memory.read(engine().segment.state(sender.host_rank), offer.address,
                            {to.next_byte(), to.remaining()});
}

void note_single_copy(Transfer& transfer, const Terms& reply) noexcept {
  if (reply.copied == 0) return;
  transfer.transport = reply.in_heap != 0 ? Transport::shared_heap : Transport::cross_memory;
}

void note_reply(Request& send, const Terms& reply) noexcept {
  stop_holding(send);
  if (!send.tracked()) return;
  send.transfer.protocol = Protocol::rendezvous;
  if (reply.memory <= static_cast<std::uint8_t>(MemoryKind::win_allocate_shared)) {
    send.transfer.destination_memory = static_cast<MemoryKind>(reply.memory);
  }
  note_single_copy(send.transfer, reply);
}

void handle_cancel(Peer& sender, MailboxId mailbox_id, std::uint32_t send) noexcept {
  if (Mailbox* const mailbox = engine().mailboxes.find(mailbox_id)) {
    Arrival* const offer = mailbox->unexpected.find_offer(sender, send);
    if (offer == nullptr) return;  // it has been matched, and the sender will hear of that
    mailbox->unexpected.remove(*offer);
    offer->destroy();
  }
  send_control(sender, {kCancelled, send, std::bit_cast<std::int32_t>(mailbox_id), 0}, {});
}

}  // namespace

Request* request_at(std::uint32_t index, Stage stage, const Peer& peer) noexcept {
  Request* const request = engine().requests.at(index);
  return request != nullptr && request->stage == stage && request->peer.get() == &peer ? request
                                                                                       : nullptr;
}

void accept_offer(Request& receive, Peer& sender, const Terms& offer) noexcept {
  Payload& payload = receive.payload;
  payload.limit(offer.bytes);
  Terms reply{.bytes = payload.remaining(),
              .request = receive.index,
              .contiguous = static_cast<std::uint8_t>(payload.contiguous()),
              .memory = static_cast<std::uint8_t>(memory_kind_of(payload.next_byte()))};
  if (sender.path == Path::self) {
    Request& send = *engine().requests.at(offer.request);
    note_reply(send, reply);
    copy_within_process(send.payload, payload);
    send.complete();
    return receive.complete();
  }
  if (reply.bytes != 0) {
    reply.in_heap = offer.in_heap;
    reply.copied = static_cast<std::uint8_t>(offer.in_heap != 0
                                                 ? copy_from_heap(sender, offer, payload)
                                                 : copy_across_processes(sender, offer, payload));
  }
  if (receive.tracked()) note_single_copy(receive.transfer, reply);
  const bool taken = reply.bytes == 0 || reply.copied != 0;
  receive.peer = &sender;
  receive.may_defer = false;
  receive.packet = {taken ? kTaken : kClear, offer.request, 0, 0};
  receive.terms = reply;
  enqueue(receive);
}

bool handle_reply(Peer& sender, const Header& header, const Terms& terms) noexcept {
  if (header.kind == kCancel) {
    handle_cancel(sender, header.target, terms.request);
    return true;
  }
  Request* const send = request_at(header.target, Stage::announced, sender);
  if (header.kind == kCancelled) {
    // A freed communicator answers even for a send that it had received.
    if (send != nullptr && send->packet.target == std::bit_cast<MailboxId>(header.source)) {
      send->outcome.cancelled = true;
      send->complete();
    }
    return true;
  }
  if (send == nullptr) return false;
  note_reply(*send, terms);
  if (header.kind == kTaken) {
    send->complete();
    return true;
  }
  if (terms.bytes == 0 || terms.bytes > send->payload.remaining()) return false;
  send->payload.limit(terms.bytes);
  send->terms = terms;
  send->packet = {kData, terms.request, 0, 0};
  send->may_defer = false;
  enqueue(*send);
  return true;
}

Request* receive_for_data(const Peer& sender, const Header& header, std::size_t length) noexcept {
  Request* const receive = request_at(header.target, Stage::arriving, sender);
  return receive != nullptr && receive->packet.kind == kClear &&
                 length <= receive->payload.remaining()
             ? receive
             : nullptr;
}

}  // namespace tern::ch3
