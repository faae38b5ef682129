#include "mpid/ch3/protocol/rendezvous.hpp"

#include "mpid/ch3/protocol/fabric_rendezvous.hpp"
#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "mpid/ch3/protocol/single_copy.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

namespace {

using Stage = Request::Stage;

void note_single_copy(Request& request, Fin::Copy copy) noexcept {
  Transport& transport = request.transfer.transport;
  if (copy == Fin::Copy::cross_memory) transport = Transport::cross_memory;
  if (copy == Fin::Copy::shared_heap) transport = Transport::shared_heap;
  if (copy == Fin::Copy::exported) {
    transport = request.packet.kind == kRead ? Transport::gpu_fabric : Transport::gpu_ipc;
  }
}

void note_answer(Request& send, std::uint16_t receivers_memory) noexcept {
  send.stop_holding();
  if (!send.tracked()) return;
  send.transfer.protocol = Protocol::rendezvous;
  if (receivers_memory < kMemoryKinds) {
    send.transfer.destination_memory = static_cast<MemoryKind>(receivers_memory);
  }
}

void receive_from_self(Request& receive, Request& send, std::uint16_t memory) noexcept {
  note_answer(send, memory);
  copy_within_process(send.payload, receive.payload);
  if (send.payload.error() != MPI_SUCCESS) receive.status.error = send.payload.error();
  send.complete();
  receive.complete();
}

[[gnu::cold]] int senders_copy_failed(const Request& receive) noexcept {
  return error_of([&] {
    fail(MPI_ERR_OTHER, "the GPU of rank {} could not copy the message; that rank's error says why",
         receive.status.source);
  });
}

// The receive that has sent its CTS and goes by that index, or null.
Request* cleared_receive(const Vc& sender, const Header& header) noexcept {
  Request* const receive = request_at(header.target, Stage::arriving, sender);
  return receive != nullptr && receive->packet.kind == kCts ? receive : nullptr;
}

// start(receive, fin) begins to fetch what the sender has exported. If it cannot, the data is asked
// for again.
template <class Start>
bool take_export(const Vc& sender, const Header& header, Start start) noexcept {
  Request* const receive = cleared_receive(sender, header);
  if (receive == nullptr) return false;
  Cts cts = receive->body.get<Cts>();
  if (std::exchange(cts.gpu, 0) == 0) return false;
  receive->body.set(cts);
  if (!start(*receive, Fin{Fin::Copy::exported, cts.memory})) enqueue(*receive);
  return true;
}

// Sends the data in the way that the receiver asks for, or else as packets.
bool send_data(const Vc& receiver, const Header& header, const Cts& cts,
               const gpu::Export* target) noexcept {
  Request* const send = request_at(header.target, Stage::rts_sent, receiver);
  if (send == nullptr || cts.length == 0 || cts.length > send->payload.remaining()) return false;
  note_answer(*send, cts.memory);
  send->withdraw_from_fabric();
  send->payload.limit(cts.length);
  send->length = cts.length;
  send->in_place = cts.contiguous != 0;
  send->may_defer = false;
  if (target != nullptr && start_push(*send, *target, cts.receive)) return true;
  send->packet = {kData, cts.receive, 0, 0};
  if (cts.gpu != 0 && !offer_pull(*send, cts)) expose_to_fabric(*send, cts.receive);
  enqueue(*send);
  return true;
}

}  // namespace

Request* request_at(std::uint32_t index, Stage stage, const Vc& vc) noexcept {
  Request* const request = vc.vci.requests.at(index);
  const bool fits = request != nullptr && request->stage == stage && request->vc.get() == &vc;
  return fits ? request : nullptr;
}

void prepare_rts(Request& send) noexcept {
  Rts rts = send.rts();
  if (send.vc->path == Path::segment && send.payload.contiguous()) {
    say_where_data_lies(send.vc->vci.device, send.payload.next_byte(), rts);
  }
  send.body.set(rts);
}

void answer_rts(Request& receive, Vc& sender, const Rts& rts) noexcept {
  Payload& payload = receive.payload;
  payload.limit(rts.length);
  const MemoryKind memory = sender.vci.device.addresses.kind_of(buffer_of(payload));
  Cts cts{.length = payload.remaining(),
          .receive = receive.index,
          .contiguous = payload.contiguous(),
          .memory = static_cast<std::uint16_t>(memory)};
  if (sender.path == Path::self) {
    return receive_from_self(receive, *sender.vci.requests.at(rts.send), cts.memory);
  }
  receive.vc = &sender;
  receive.may_defer = false;
  const bool from_gpu = rts.place == Rts::Place::gpu;
  if (from_gpu) receive.duties |= Request::kAwaitsDataEnd;
  if ((from_gpu || payload.on_gpu() != nullptr) && answer_with_gpu(receive, rts, cts)) {
    return enqueue(receive);
  }
  const Fin::Copy copy = cts.length != 0 ? copy_from_sender(sender, rts, payload) : Fin::Copy::none;
  if (receive.tracked()) note_single_copy(receive, copy);
  if (cts.length == 0 || copy != Fin::Copy::none) {
    receive.prepare({kFin, rts.send, 0, 0}, Fin{copy, cts.memory});
  } else {
    receive.prepare({kCts, rts.send, 0, 0}, cts);
  }
  enqueue(receive);
}

bool handle_cts(Vc& receiver, const Header& header, const Cts& cts) noexcept {
  return send_data(receiver, header, cts, nullptr);
}

bool handle_push(Vc& receiver, const Header& header, const Push& push) noexcept {
  return send_data(receiver, header, push.cts, &push.memory);
}

bool handle_fin(Vc& receiver, const Header& header, const Fin& fin) noexcept {
  Request* const send = request_at(header.target, Stage::rts_sent, receiver);
  if (send == nullptr) return false;
  note_answer(*send, fin.memory);
  if (send->tracked()) note_single_copy(*send, fin.copy);
  send->complete();
  return true;
}

Request* receive_for_data(const Vc& sender, const Header& header, std::size_t length) noexcept {
  Request* const receive = cleared_receive(sender, header);
  return receive != nullptr && length <= receive->payload.remaining() ? receive : nullptr;
}

bool handle_data(Vc& sender, const Header& header, Bytes payload) noexcept {
  Request* const receive = receive_for_data(sender, header, payload.size());
  if (receive == nullptr) return false;
  receive->payload.write(payload);
  after_data(*receive);
  return true;
}

bool handle_pull(Vc& sender, const Header& header, const Pull& pull) noexcept {
  return take_export(sender, header,
                     [&](Request& receive, Fin fin) { return start_pull(receive, pull, fin); });
}

bool handle_read(Vc& sender, const Header& header, const Read& read) noexcept {
  return take_export(sender, header, [&](Request& receive, Fin fin) {
    return start_fabric_read(receive, read, fin);
  });
}

bool handle_data_end(Vc& sender, const Header& header, const DataEnd& end) noexcept {
  Request* const receive = cleared_receive(sender, header);
  if (receive == nullptr) return false;
  if (end.failed != 0) {
    receive->status.error = senders_copy_failed(*receive);
  } else if (end.pushed != 0 ? !end_pushed_receive(*receive) : receive->payload.remaining() != 0) {
    return false;
  }
  receive->complete();
  return true;
}

}  // namespace tern::ch3
