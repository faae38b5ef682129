#include "mpid/ch3/vci/send_queue.hpp"

#include "mpid/ch3/vci/emit.hpp"
#include "mpid/ch3/vci/flow_control.hpp"

namespace tern::ch3 {

namespace {

using Stage = Request::Stage;

// What follows once the last packet of this step has left.
void after_sending(Request& request) noexcept {
  const Packet packet = packet_of(request.packet);
  if (packet == kRts) {
    request.stage = Stage::rts_sent;
    ++request.vc->vci.rts_sent;
    await_answer(request);
    fill_ahead(request);
    if ((request.duties & Request::kRefused) == 0) request.stop_holding();
  } else if (packet == kCts || packet == kShare || packet == kPush) {
    request.stage = Stage::arriving;
    request.packet.kind = kCts;
    await_ring(request.vc->vci, request);
    await_answer(request);
  } else if (packet == kPull || packet == kRead) {
    request.stage = Stage::rts_sent;
    await_answer(request);
  } else if (packet == kData && request.payload.on_gpu() != nullptr) {
    request.packet.kind = kDataEnd;
    request.body.set(DataEnd{.failed = request.payload.error() != MPI_SUCCESS});
    request.stage = Stage::queued;
    request.vc->send_queue.push_back(request);
  } else {
    request.complete();
  }
}

bool has_credit_packets(const Vc& vc) noexcept {
  return (vc.awaits_credits || vc.credits.asking == Credits::Asking::due) && !vc.failed() &&
         vc.introduced();
}

// These pass the send queue, or two processes that wait for each other's would never get them.
bool emit_credit_packets(Vc& vc) noexcept {
  if (!has_credit_packets(vc)) return false;
  if (!vc.send_queue.empty() && vc.send_queue.front().packet.kind == kEagerMore) return false;
  bool moved = false;
  if (vc.awaits_credits) {
    moved = emit_control(vc, {kCreditGrant, 0, 0, 0}, bytes_of(grant_for(vc)));
    vc.awaits_credits = !moved;
  }
  if (vc.credits.asking == Credits::Asking::due &&
      emit_control(vc, {kCreditRequest, 0, 0, 0}, {})) {
    vc.credits.asking = Credits::Asking::sent;
    moved = true;
  }
  return moved;
}

void emit_to_self(Vc& self, Request& request) noexcept {
  Device& device = self.vci.device;
  if (packet_of(request.packet) == kEager && overfills_budget(self)) turn_into_rts(request);
  const Header header = request.packet;
  if (carries_data(header)) {
    device.loop_back(self, header, request.payload.view(request.payload.remaining()));
    return self.failed() ? request.complete_as_failed(self) : request.complete();
  }
  // The handler may answer at once, so the request must already be awaiting the answer.
  std::array<std::byte, PacketBody::kRoom> body{};
  const auto end = std::ranges::copy(request.body.bytes(), body.begin()).out;
  after_sending(request);
  device.loop_back(self, header, {body.begin(), end});
}

// Says whether anything moved. The caller keeps the VC alive.
bool push(Vc& vc) noexcept {
  if (!vc.connected() && !vc.vci.device.connect(vc)) return vc.failed();
  bool moved = emit_credit_packets(vc);
  while (vc.has_queued()) {
    Request& request = (vc.send_queue.empty() ? vc.data_queue : vc.send_queue).front();
    const Step step = emit(vc, request);
    moved |= emit_credit_packets(vc);
    if (step == Step::blocked) break;
    moved = true;
    if (step == Step::gave_way) break;
    if (step == Step::finished) {
      request.Link<>::unlink();
      after_sending(request);
    }
  }
  if (moved && vc.has_queued()) depend_on(vc);
  return moved;
}

bool has_output(const Vc& vc) noexcept { return vc.has_queued() || has_credit_packets(vc); }

void mark_busy(Vc& vc) noexcept {
  note_work(vc.vci);
  if (vc.Link<>::linked()) return;
  vc.retain();
  vc.vci.busy_vcs.push_back(vc);
}

}  // namespace

void enqueue(Request& request) noexcept {
  const Ref<Vc> vc = request.vc;
  if (vc->failed()) return request.complete_as_failed(*vc);
  if (vc->path == Path::self) return emit_to_self(*vc, request);
  const bool first_in_line = vc->send_queue.empty();
  request.stage = Stage::queued;
  (request.packet.kind == kData ? vc->data_queue : vc->send_queue).push_back(request);
  if (first_in_line) push(*vc);
  if (!has_output(*vc)) return;
  mark_busy(*vc);
  depend_on(*vc);
  const Packet packet = packet_of(request.packet);
  if (request.stage == Stage::queued && (packet == kEager || packet == kRts)) {
    request.hold_back();
    if (vc->path == Path::network) request.pool->netmod_waits.begin(request);
  }
}

void take_turn(Vc& vc) noexcept {
  if (!vc.data_queue.empty()) push(vc);
}

void push_soon(Vc& vc) noexcept {
  if (has_output(vc)) mark_busy(vc);
}

bool push_busy_vcs(Vci& vci) noexcept {
  bool moved = false;
  for (Vc& vc : vci.busy_vcs) {
    if (has_output(vc)) moved |= push(vc);
    if (has_output(vc)) continue;
    if (vc.hang_up_wanted && !vci.device.hang_up(vc)) continue;
    vc.note_presence();
    vc.Link<>::unlink();
    vc.release();
  }
  return moved;
}

void resume_send(Request& request, bool delivered) noexcept {
  Vc& vc = *request.vc;
  if (request.stage == Stage::copying) {
    return delivered ? enqueue(request) : request.complete_as_failed(vc);
  }
  vc.data_in_netmod -= request.packet.kind == kData ? 1 : 0;
  if (!delivered || (vc.failed() && request.payload.remaining() != 0)) {
    return request.complete_as_failed(vc);
  }
  if (request.payload.remaining() != 0) {
    request.stage = Stage::queued;
    vc.data_queue.push_back(request);
  } else if (request.packet.kind != kData || request.payload.on_gpu() == nullptr) {
    return request.complete();
  } else if (vc.failed()) {
    return request.complete_as_failed(vc);
  } else {
    after_sending(request);
  }
  mark_busy(vc);
}

void forget_job(Vci& vci, std::uint64_t job) noexcept {
  // By name each time, since letting one go may take it out of the map.
  for (auto at = vci.vcs.lower_bound({job, 0}); at != vci.vcs.end() && at->first.job == job;) {
    const netmod::ProcessName name = at->first;
    if (Vc& vc = *at->second; std::exchange(vc.in_table, false)) {
      vc.hang_up_wanted = true;
      // Pushing may be what let its job go, so a busy one is left to push_busy_vcs.
      if (vc.Link<>::linked() || has_output(vc) || !vci.device.hang_up(vc)) mark_busy(vc);
      vc.release();
    }
    at = vci.vcs.upper_bound(name);
  }
}

}  // namespace tern::ch3
