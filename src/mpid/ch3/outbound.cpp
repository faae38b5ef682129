#include "mpid/ch3/outbound.hpp"

#include "mpid/ch3/emit.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/failure.hpp"
#include "mpid/ch3/gpu_payload.hpp"
#include "mpid/ch3/inbound.hpp"

namespace tern::ch3 {
namespace {

using Stage = Request::Stage;

// What follows once the last packet of this step has left.
void after_sending(Request& request) noexcept {
  if (packet_of(request.packet) == kAnnounce) {
    request.stage = Stage::announced;
    ++engine().offers_made;
    fill_ahead(request);
    if ((request.duties & Request::kRefused) == 0) stop_holding(request);
  } else if (request.packet.kind == kClear || request.packet.kind == kPush) {
    request.stage = Stage::arriving;
    request.packet.kind = kClear;
  } else if (request.packet.kind == kPull || request.packet.kind == kRead) {
    request.stage = Stage::announced;
  } else if (request.packet.kind == kData && request.payload.on_gpu() != nullptr) {
    request.packet.kind = kFinished;
    request.terms = {.bytes =
                         request.payload.on_gpu()->error == MPI_SUCCESS ? request.terms.bytes : 0};
    request.stage = Stage::queued;
    request.peer->backlog.push_back(request);
  } else {
    request.complete();
  }
}

bool has_notices(const Vc& peer) noexcept {
  // One from a process that has not been introduced yet waits for its card.
  return (peer.awaits_grant || peer.allowance.asking == Allowance::Asking::due) && !peer.failed() &&
         (peer.contact || peer.name.job == engine().job.id);
}

// Asks and grants pass the backlog, or two peers that wait for each other's would never get them.
bool emit_notices(Vc& peer) noexcept {
  if (!has_notices(peer)) return false;
  if (!peer.backlog.empty() && peer.backlog.front().packet.kind == kEagerMore) return false;
  bool moved = false;
  if (peer.awaits_grant) {
    const Terms grant{.bytes = static_cast<std::uint64_t>(grant_for(peer))};
    moved = emit_terms(peer, {kGrant, 0, 0, 0}, grant, false);
    peer.awaits_grant = !moved;
  }
  if (peer.allowance.asking == Allowance::Asking::due &&
      emit_terms(peer, {kAsk, 0, 0, 0}, {}, false)) {
    peer.allowance.asking = Allowance::Asking::sent;
    moved = true;
  }
  return moved;
}

void hold(Request& send) noexcept {
  if (send.context == nullptr || (send.duties & Request::kHeldBack) != 0) return;
  send.duties |= Request::kHeldBack;
  raise_gauge(send.context->queues().gauges, &Gauges::held_sends);
}

void emit_to_self(Vc& self, Request& request) noexcept {
  if (packet_of(request.packet) == kEager && overfills_budget(self)) turn_into_offer(request);
  const Header header = request.packet;
  if (carries_data(request.packet)) {
    handle_packet(self, header, request.payload.view(request.payload.remaining()));
    return self.failed() ? complete_as_failed(request, self) : request.complete();
  }
  // The handler may answer at once, so the request must already be awaiting the answer.
  const Terms terms = request.terms;
  after_sending(request);
  handle_packet(self, header, terms.as_bytes());
}

// Says whether anything moved. The caller keeps the peer alive.
bool push(Vc& peer) noexcept {
  if (!peer.connected() && !engine().network.connect(peer)) return peer.failed();
  bool moved = emit_notices(peer);
  while (!peer.backlog.empty() || !peer.streams.empty()) {
    Request& request = (peer.backlog.empty() ? peer.streams : peer.backlog).front();
    const Step step = emit(peer, request);
    moved |= emit_notices(peer);
    if (step == Step::blocked) break;
    moved = true;
    if (step == Step::gave_way) break;
    if (step == Step::finished) {
      request.Link<>::unlink();
      after_sending(request);
    }
  }
  return moved;
}

bool has_output(const Vc& peer) noexcept {
  return !peer.backlog.empty() || !peer.streams.empty() || has_notices(peer);
}

void mark_busy(Vc& peer) noexcept {
  if (peer.linked()) return;
  peer.retain();
  engine().busy_peers.push_back(peer);
}

}  // namespace

void enqueue(Request& request) noexcept {
  const Ref<Vc> peer = request.peer;
  if (peer->failed()) return complete_as_failed(request, *peer);
  if (peer->path == Path::self) return emit_to_self(*peer, request);
  const bool first_in_line = peer->backlog.empty();
  request.stage = Stage::queued;
  (request.packet.kind == kData ? peer->streams : peer->backlog).push_back(request);
  if (first_in_line) push(*peer);
  if (!has_output(*peer)) return;
  mark_busy(*peer);
  const Packet packet = packet_of(request.packet);
  if (request.stage == Stage::queued && (packet == kEager || packet == kAnnounce)) {
    hold(request);
    if (peer->path == Path::network) engine().netmod_waits.begin(request);
  }
}

void take_turn(Vc& peer) noexcept {
  if (!peer.streams.empty()) push(peer);
}

void push_soon(Vc& peer) noexcept {
  if (has_output(peer)) mark_busy(peer);
}

void turn_into_offer(Request& send) noexcept {
  set_packet(send.packet, kAnnounce);
  send.terms.copied = 1;
  hold(send);
  send.duties |= Request::kRefused;
  if (send.peer->path > Path::segment) engine().netmod_waits.begin(send);
}

void stop_holding(Request& send) noexcept {
  if ((send.duties & Request::kHeldBack) == 0) return;
  send.duties &= ~Request::kHeldBack;
  lower_gauge(send.context->queues().gauges, &Gauges::held_sends);
}

void send_control(Vc& peer, const Header& header, const Terms& terms) noexcept {
  Request& request = engine().requests.take(nullptr);
  request.released = true;
  request.may_defer = false;
  request.peer = &peer;
  request.packet = header;
  request.terms = terms;
  enqueue(request);
}

bool push_busy_peers() noexcept {
  bool moved = false;
  for (Vc& peer : engine().busy_peers) {
    if (has_output(peer)) moved |= push(peer);
    if (has_output(peer)) continue;
    if (peer.hang_up_wanted && !engine().network.hang_up(peer)) continue;
    peer.unlink();
    peer.release();
  }
  return moved;
}

void resume_send(Request& request, bool delivered) noexcept {
  Vc& peer = *request.peer;
  if (request.stage == Stage::copying)
    return delivered ? enqueue(request) : complete_as_failed(request, peer);
  peer.data_in_netmod -= request.packet.kind == kData ? 1 : 0;
  if (!delivered || (peer.failed() && request.payload.remaining() != 0)) {
    return complete_as_failed(request, peer);
  }
  if (request.payload.remaining() != 0) {
    request.stage = Stage::queued;
    peer.streams.push_back(request);
  } else if (request.packet.kind != kData || request.payload.on_gpu() == nullptr) {
    return request.complete();
  } else if (peer.failed()) {
    return complete_as_failed(request, peer);
  } else {
    after_sending(request);
  }
  mark_busy(peer);
}

void hang_up_when_sent(Vc& peer) noexcept {
  peer.hang_up_wanted = true;
  // Pushing may be what let its job go, so a busy peer is left to push_busy_peers.
  if (peer.linked() || has_output(peer) || !engine().network.hang_up(peer)) mark_busy(peer);
}

}  // namespace tern::ch3
