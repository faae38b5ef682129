#include "mpid/ch3/protocol/rendezvous.hpp"

#include "mpid/ch3/protocol/fabric_rendezvous.hpp"
#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "mpid/ch3/protocol/joint_copy.hpp"
#include "mpid/ch3/protocol/method.hpp"
#include "mpid/ch3/protocol/single_copy.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

namespace {

using Stage = Request::Stage;

void note_answer(Request& send, std::uint16_t receivers_memory) noexcept {
  send.stop_awaiting_answer();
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
  if (receive == nullptr || (receive->duties & Request::kLong) != 0) return false;
  Cts cts = receive->body.get<Cts>();
  if (std::exchange(cts.gpu, 0) == 0) return false;
  receive->body.set(cts);
  if (!start(*receive, Fin{Fin::Copy::exported, cts.memory})) enqueue(*receive);
  return true;
}

// The send that a CTS for that much data names, made ready to stream it, or null.
Request* cleared_send(const Vc& receiver, const Header& header, const Cts& cts) noexcept {
  Request* const send = request_at(header.target, Stage::rts_sent, receiver);
  if (send == nullptr || cts.length == 0 || cts.length > send->payload.remaining()) return nullptr;
  note_answer(*send, cts.memory);
  send->withdraw_from_fabric();
  send->payload.limit(cts.length);
  send->length = cts.length;
  send->in_place = cts.contiguous != 0;
  send->may_defer = false;
  note_long_send(*send);
  return send;
}

// Sends the data in the way that the receiver asks for, or else as packets.
bool send_data(Vc& receiver, const Header& header, const Cts& cts,
               const gpu::Export* target) noexcept {
  Request* const send = cleared_send(receiver, header, cts);
  if (send == nullptr) return false;
  receiver.last_method = Method::pipeline;
  if (target != nullptr && start_push(*send, *target, cts.receive)) return true;
  send->packet = {kData, cts.receive, 0, 0};
  if (cts.gpu != 0 && !offer_pull(*send, cts)) expose_to_fabric(*send, cts.receive);
  enqueue(*send);
  return true;
}

// Prepares an answer other than a plain CTS, if there is a better one.
bool answer_neighbor(Request& receive, const Rts& rts, const Cts& cts) noexcept {
  Vc& sender = *receive.vc;
  Payload& payload = receive.payload;
  const Region source = rts.data();
  if ((!payload.contiguous() && source.place != Place::shared_heap) ||
      !within_reach(sender, source, cts.length)) {
    return false;
  }
  const Region own =
      payload.contiguous() ? offer_region(sender.vci, {payload.next_byte(), cts.length}) : Region{};
  const Method method = choose_method(receive, rts, own);
  if (method == Method::receiver) {
    if (!copy_all_from(sender, source, payload)) return false;
    note_single_copy(receive, copy_for(source.place));
    receive.prepare({kFin, rts.send, 0, 0}, Fin{copy_for(source.place), cts.memory});
    return true;
  }
  const bool may_take_over = rts.nonblocking != 0 && rts.ticket != 0 && payload.contiguous();
  if (method == Method::pipeline && !may_take_over) return false;
  receive.far = source;
  receive.ticket = rts.ticket;
  if (method == Method::both) {
    begin_joint_copy(receive);
  } else {
    expect_stream(receive);
  }
  receive.prepare({kShare, rts.send, 0, 0},
                  Share{cts.length, own.address, cts.receive, own.place, cts.memory});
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
  if (send.vc->path == Path::segment) {
    Vci& vci = send.vc->vci;
    if (send.payload.contiguous()) {
      rts.set_data(offer_region(vci, {send.payload.next_byte(), send.length}));
    }
    // A short blocking send can be neither cancelled nor shared.
    const std::size_t shortest_shared =
        rts.data().place == Place::shared_heap ? nemesis::kLongestFragment : kShortestKernelCopy;
    const bool needs_ticket = send.may_defer || send.length >= shortest_shared;
    send.ticket = rts.ticket = needs_ticket ? vci.requests.tickets.take(vci.memory) : 0;
    send.owns_ticket = rts.ticket != 0;
    if (send.owns_ticket) {
      send.duties |= Request::kLong;
      ++send.vc->tickets_out;
    }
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
  ++sender.vci.rts_counts.answered;
  receive.vc = &sender;
  receive.length = cts.length;
  receive.may_defer = false;
  const bool from_gpu = rts.data().place == Place::gpu;
  if (from_gpu) receive.duties |= Request::kAwaitsDataEnd;
  if ((from_gpu || payload.on_gpu() != nullptr) && answer_with_gpu(receive, rts, cts)) {
    return enqueue(receive);
  }
  if (cts.length == 0) {
    receive.prepare({kFin, rts.send, 0, 0}, Fin{Fin::Copy::none, cts.memory});
  } else if (sender.path != Path::segment || !answer_neighbor(receive, rts, cts)) {
    receive.prepare({kCts, rts.send, 0, 0}, cts);
  }
  enqueue(receive);
}

bool handle_cts(Vc& receiver, const Header& header, const Cts& cts) noexcept {
  return send_data(receiver, header, cts, nullptr);
}

bool handle_share(Vc& receiver, const Header& header, const Share& share) noexcept {
  const Cts cts{.length = share.length, .contiguous = 1, .memory = share.memory};
  Request* const send = cleared_send(receiver, header, cts);
  if (send == nullptr || !send->owns_ticket || !send->payload.contiguous()) return false;
  send->packet = {kData, share.receive, 0, 0};
  send->far = {share.address, share.place};
  const bool streams = own_ticket(receiver.vci, send->ticket).begin_stream();
  receiver.last_method = streams ? Method::pipeline : Method::both;
  streams ? enqueue(*send) : join_copy(*send);
  return true;
}

bool handle_push(Vc& receiver, const Header& header, const Push& push) noexcept {
  return send_data(receiver, header, push.cts, &push.memory);
}

bool handle_fin(Vc& receiver, const Header& header, const Fin& fin) noexcept {
  Request* const send = request_at(header.target, Stage::rts_sent, receiver);
  if (send == nullptr) return false;
  note_answer(*send, fin.memory);
  note_single_copy(*send, fin.copy);
  if (fin.copy != Fin::Copy::none) receiver.last_method = Method::receiver;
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
  note_stream(*receive);
  if (Payload& to = receive->payload; to.contiguous()) {
    copy_part_of(receive->length, to.next_byte(), payload.data(), payload.size());
    to.skip(payload.size());
  } else {
    to.write(payload);
  }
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
