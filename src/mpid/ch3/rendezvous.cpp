#include "mpid/ch3/rendezvous.hpp"

#include "mpid/ch3/crowding.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/fabric_rendezvous.hpp"
#include "mpid/ch3/gpu_payload.hpp"
#include "mpid/ch3/gpu_rendezvous.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/shared_heap.hpp"
#include "util/memcheck.hpp"

namespace tern::ch3 {
namespace {

using Stage = Request::Stage;

void copy_within_process(Payload& from, Payload& to) noexcept {
  GpuPayload* const source = from.on_gpu();
  GpuPayload* const target = to.on_gpu();
  if (source != nullptr && target != nullptr && !must_avoid_driver()) {
    return target->attempt([&] { copy_with_gpu(source->buffer, target->buffer, to.remaining()); });
  }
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

bool copy_from_heap(const Vc& sender, const Terms& offer, Payload& to) noexcept {
  if (sender.path != Path::segment) return false;
  const std::byte* const from = heap_address(offer.address, to.remaining());
  if (from == nullptr) return false;
  memcheck::mark_defined(from, to.remaining());
  to.write({from, to.remaining()});
  return true;
}

bool copy_across_processes(Vc& sender, const Terms& offer, const Payload& to) noexcept {
  return sender.path == Path::segment && offer.address != 0 && !offer.is_on_gpu() &&
         to.contiguous() && prefers_cross_memory(to.remaining()) &&
         sender.memory.read(engine().segment.state(sender.host_rank), offer.address,
                            {to.next_byte(), to.remaining()});
}

MemoryKind receivers_memory(const Payload& payload) noexcept {
  const GpuPayload* const on_gpu = payload.on_gpu();
  return memory_kind_of(on_gpu != nullptr
                            ? on_gpu->buffer
                            : Buffer::of_bytes(payload.next_byte(), payload.remaining()));
}

void note_single_copy(Transfer& transfer, const Terms& reply) noexcept {
  if (reply.copied == 0) return;
  transfer.transport = reply.in_heap != 0 ? Transport::shared_heap : Transport::cross_memory;
}

void note_reply(Request& send, const Terms& reply) noexcept {
  stop_holding(send);
  if (!send.tracked()) return;
  send.transfer.protocol = Protocol::rendezvous;
  if (reply.memory < kMemoryKinds) {
    send.transfer.destination_memory = static_cast<MemoryKind>(reply.memory);
  }
  note_single_copy(send.transfer, reply);
  if (reply.copied == 0) return;
  if (send.packet.kind == kPull) send.transfer.transport = Transport::gpu_ipc;
  if (send.packet.kind == kRead) send.transfer.transport = Transport::gpu_fabric;
}

[[gnu::cold]] int senders_copy_failed(const Request& receive) noexcept {
  return error_of([&] {
    fail(MPI_ERR_OTHER, "the GPU of rank {} could not copy the message; that rank's error says why",
         receive.status.source);
  });
}

// The receive that awaits the data of a rendezvous under that name, or null.
Request* cleared_receive(const Vc& sender, const Header& header) noexcept {
  Request* const receive = request_at(header.target, Stage::arriving, sender);
  return receive != nullptr && receive->packet.kind == kClear ? receive : nullptr;
}

// start(receive) begins to fetch what the sender has exported. If it cannot, the data is asked for.
template <class Start>
bool take_export(const Vc& sender, const Header& header, Start start) noexcept {
  Request* const receive = cleared_receive(sender, header);
  if (receive == nullptr || std::exchange(receive->terms.address, 0) == 0) return false;
  if (!start(*receive)) enqueue(*receive);
  return true;
}

bool handle_finished(const Vc& sender, const Header& header, const Terms& terms) noexcept {
  Request* const receive = cleared_receive(sender, header);
  if (receive == nullptr) return false;
  if (terms.bytes == 0) {
    receive->status.error = senders_copy_failed(*receive);
  } else if (terms.copied != 0 ? !end_pushed_receive(*receive)
                               : receive->payload.remaining() != 0) {
    return false;
  }
  receive->complete();
  return true;
}

// Sends the data in the way that the receiver asks for, or else as packets.
bool send_data(Request& send, const Terms& terms, const gpu::Export* target) noexcept {
  if (terms.bytes == 0 || terms.bytes > send.payload.remaining()) return false;
  withdraw_from_fabric(send);
  send.payload.limit(terms.bytes);
  send.may_defer = false;
  if (target != nullptr && start_gpu_copy(send, *target, {kFinished, terms.request, 0, 0}))
    return true;
  const bool exports = terms.address != 0 && export_send(send, terms);
  send.terms = terms;
  send.terms.request = send.index;
  send.packet = {exports ? kPull : kData, terms.request, 0, 0};
  if (terms.address != 0 && !exports) expose_to_fabric(send, terms.request);
  enqueue(send);
  return true;
}

void handle_cancel(Vc& sender, ContextId context_id, std::uint32_t send) noexcept {
  if (MatchQueues* const mailbox = engine().mailboxes.find(context_id)) {
    UnexpectedMessage* const offer = mailbox->unexpected.find_offer(sender, send);
    if (offer == nullptr) return;  // it has been matched, and the sender will hear of that
    mailbox->unexpected.remove(*offer);
    offer->destroy();
  }
  send_control(sender, {kCancelled, send, std::bit_cast<std::int32_t>(context_id), 0}, {});
}

}  // namespace

Request* request_at(std::uint32_t index, Stage stage, const Vc& peer) noexcept {
  Request* const request = engine().requests.at(index);
  return request != nullptr && request->stage == stage && request->peer.get() == &peer ? request
                                                                                       : nullptr;
}

void accept_offer(Request& receive, Vc& sender, const Terms& offer) noexcept {
  Payload& payload = receive.payload;
  payload.limit(offer.bytes);
  Terms reply{.bytes = payload.remaining(),
              .request = receive.index,
              .contiguous = static_cast<std::uint8_t>(payload.contiguous()),
              .memory = static_cast<std::uint8_t>(receivers_memory(payload))};
  if (sender.path == Path::self) {
    Request& send = *engine().requests.at(offer.request);
    note_reply(send, reply);
    copy_within_process(send.payload, payload);
    const GpuPayload* const source = send.payload.on_gpu();
    if (source != nullptr && source->error != MPI_SUCCESS) receive.status.error = source->error;
    send.complete();
    return receive.complete();
  }
  const bool with_gpu = offer.is_on_gpu() || payload.on_gpu() != nullptr;
  const Packet answer = with_gpu ? answer_with_gpu(receive, sender, offer, reply) : kClear;
  if (offer.is_on_gpu()) receive.duties |= Request::kAwaitsFinish;
  if (reply.bytes != 0 && answer == kClear) {
    reply.in_heap = offer.in_heap;
    reply.copied = static_cast<std::uint8_t>(offer.in_heap != 0
                                                 ? copy_from_heap(sender, offer, payload)
                                                 : copy_across_processes(sender, offer, payload));
  }
  if (receive.tracked()) note_single_copy(receive.transfer, reply);
  const bool taken = reply.bytes == 0 || reply.copied != 0;
  receive.peer = &sender;
  receive.may_defer = false;
  receive.packet = {taken ? kTaken : answer, offer.request, 0, 0};
  receive.terms = reply;
  enqueue(receive);
}

bool handle_reply(Vc& sender, const Header& header, const Terms& terms) noexcept {
  if (header.kind == kCancel) {
    handle_cancel(sender, header.target, terms.request);
    return true;
  }
  if (header.kind == kRead) {
    return take_export(sender, header,
                       [&](Request& receive) { return start_fabric_read(receive, header, terms); });
  }
  if (header.kind == kFinished) return handle_finished(sender, header, terms);
  Request* const send = request_at(header.target, Stage::announced, sender);
  if (header.kind == kCancelled) {
    // A freed communicator answers even for a send that it had received.
    if (send != nullptr && packet_of(send->packet) == kAnnounce &&
        send->packet.target == std::bit_cast<ContextId>(header.source)) {
      send->status.cancelled = true;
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
  return send_data(*send, terms, nullptr);
}

bool handle_exposure(Vc& sender, const Header& header, Bytes payload) noexcept {
  Exposure exposure{};
  if (payload.size() != sizeof exposure) return false;
  std::memcpy(&exposure, payload.data(), sizeof exposure);
  if (header.kind == kPush) {
    Request* const send = request_at(header.target, Stage::announced, sender);
    if (send == nullptr) return false;
    note_reply(*send, exposure.terms);
    return send_data(*send, exposure.terms, &exposure.memory);
  }
  return take_export(sender, header, [&](Request& receive) {
    return start_gpu_copy(receive, exposure.memory, {kTaken, exposure.terms.request, 0, 0});
  });
}

Request* receive_for_data(const Vc& sender, const Header& header, std::size_t length) noexcept {
  Request* const receive = cleared_receive(sender, header);
  return receive != nullptr && length <= receive->payload.remaining() ? receive : nullptr;
}

}  // namespace tern::ch3
