#include "mpid/ch3/outbound.hpp"

#include <bit>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/failure.hpp"
#include "mpid/ch3/inbound.hpp"

namespace tern::ch3 {
namespace {

using Stage = Request::Stage;
using Stores = nemesis::Outlet::Stores;

constexpr std::size_t kFragmentsPerMessage = 4;

// Rendezvous data goes to a netmod in pieces, few at a time, so that replies can pass it.
constexpr std::size_t kContiguousPiece = std::size_t{4} << 20;
constexpr std::size_t kPackedPiece = std::size_t{64} << 10;
constexpr int kMostPiecesInNetmod = 2;

enum class Step { blocked, moved, finished };

bool carries_data(const Request& request) noexcept {
  return request.packet.kind == kEager || request.packet.kind == kEagerMore ||
         request.packet.kind == kData;
}

Bytes bytes_of(const Terms& terms) noexcept { return std::as_bytes(std::span(&terms, 1)); }

// What follows once the last packet of this step has left.
void after_sending(Request& request) noexcept {
  if (request.packet.kind == kAnnounce) {
    request.stage = Stage::announced;
  } else if (request.packet.kind == kClear) {
    request.stage = Stage::arriving;
  } else {
    request.complete();
  }
}

Step emit_to_shared_memory(nemesis::Outlet& outlet, Request& request) noexcept {
  const auto put_terms = [&](const Header& header) {
    return outlet.put(header, sizeof(Terms), false, [&](std::byte* to, Stores /*stores*/) {
      std::memcpy(to, &request.terms, sizeof(Terms));
    });
  };
  if (!carries_data(request)) return put_terms(request.packet) ? Step::finished : Step::blocked;

  Payload& payload = request.payload;
  // A nonblocking sender with no shuttle spoke last: its messages overlap each other already.
  const bool in_stream = request.may_defer && !outlet.shuttles.any();
  const std::size_t share = request.terms.bytes / (in_stream ? 1 : kFragmentsPerMessage);
  const std::size_t fragment =
      std::max(kShortestFragment, nemesis::round_up(share, nemesis::kLine));
  const auto next_length = [&] {
    return std::min({payload.remaining(), fragment, outlet.longest_payload()});
  };
  Step step = Step::blocked;
  if (request.packet.kind == kEager && next_length() < payload.remaining()) {
    Header start = request.packet;
    start.kind = kEagerStart;
    if (!put_terms(start)) return step;
    request.packet.kind = kEagerMore;
    step = Step::moved;
  }
  do {
    const std::size_t length = next_length();
    const auto fill = [&](std::byte* to, Stores stores) {
      stores == Stores::streaming ? payload.read_streaming(to, length) : payload.read(to, length);
    };
    if (!outlet.put(request.packet, length, length == payload.remaining(), fill)) return step;
    step = Step::moved;
  } while (payload.remaining() != 0);
  return Step::finished;
}

Step emit_to_netmod(Peer& peer, Request& request) noexcept {
  const bool is_data = request.packet.kind == kData;
  if (is_data && peer.data_in_netmod >= kMostPiecesInNetmod) return Step::blocked;
  Payload& payload = request.payload;
  Bytes bytes = bytes_of(request.terms);
  if (carries_data(request)) {
    const bool in_place = payload.contiguous() && request.terms.contiguous != 0;
    const std::size_t piece = !is_data ? SIZE_MAX : in_place ? kContiguousPiece : kPackedPiece;
    bytes = payload.view(std::min(payload.remaining(), piece));
  }
  const netmod::Sent sent = peer.netmod->netmod->send(
      *peer.endpoint, std::bit_cast<netmod::Header>(request.packet), bytes,
      carries_data(request) ? &request : nullptr, request.may_defer);
  engine().netmods.refresh(*peer.netmod);
  if (sent == netmod::Sent::retry) return Step::blocked;
  if (!carries_data(request)) return Step::finished;
  payload.skip(bytes.size());
  if (sent == netmod::Sent::pending) {
    request.Link<>::unlink();
    request.stage = Stage::in_netmod;
    peer.data_in_netmod += is_data ? 1 : 0;
    return Step::moved;
  }
  return payload.remaining() == 0 ? Step::finished : Step::moved;
}

void emit_to_self(Peer& self, Request& request) noexcept {
  const Header header = request.packet;
  if (carries_data(request)) {
    handle_packet(self, header, request.payload.view(request.payload.remaining()));
    return request.complete();
  }
  // The handler may answer at once, so the request must already be awaiting the answer.
  const Terms terms = request.terms;
  after_sending(request);
  handle_packet(self, header, bytes_of(terms));
}

// Says whether anything moved. The caller keeps the peer alive.
bool push(Peer& peer) noexcept {
  if (!peer.connected() && !engine().network.connect(peer)) return peer.failed();
  bool moved = false;
  while (!peer.backlog.empty() || !peer.streams.empty()) {
    Request& request = (peer.backlog.empty() ? peer.streams : peer.backlog).front();
    const Step step = peer.endpoint != nullptr ? emit_to_netmod(peer, request)
                                               : emit_to_shared_memory(peer.outlet, request);
    if (step == Step::blocked) break;
    moved = true;
    if (step == Step::finished) {
      request.Link<>::unlink();
      after_sending(request);
    }
  }
  return moved;
}

bool has_output(const Peer& peer) noexcept {
  return !peer.backlog.empty() || !peer.streams.empty();
}

void mark_busy(Peer& peer) noexcept {
  if (peer.linked()) return;
  peer.retain();
  engine().busy_peers.push_back(peer);
}

}  // namespace

void enqueue(Request& request) noexcept {
  const Ref<Peer> peer = request.peer;
  if (peer->failed()) return complete_as_failed(request, *peer);
  if (peer->path == Path::self) return emit_to_self(*peer, request);
  const bool first_in_line = peer->backlog.empty();
  request.stage = Stage::queued;
  (request.packet.kind == kData ? peer->streams : peer->backlog).push_back(request);
  if (first_in_line) push(*peer);
  if (has_output(*peer)) mark_busy(*peer);
}

void send_control(Peer& peer, const Header& header, const Terms& terms) noexcept {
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
  for (Peer& peer : engine().busy_peers) {
    if (has_output(peer)) moved |= push(peer);
    if (has_output(peer)) continue;
    if (peer.hang_up_wanted && !engine().network.hang_up(peer)) continue;
    peer.unlink();
    peer.release();
  }
  return moved;
}

void resume_send(Request& request, bool delivered) noexcept {
  Peer& peer = *request.peer;
  peer.data_in_netmod -= request.packet.kind == kData ? 1 : 0;
  if (!delivered || (peer.failed() && request.payload.remaining() != 0)) {
    return complete_as_failed(request, peer);
  }
  if (request.payload.remaining() == 0) return request.complete();
  request.stage = Stage::queued;
  peer.streams.push_back(request);
  mark_busy(peer);
}

void hang_up_when_sent(Peer& peer) noexcept {
  peer.hang_up_wanted = true;
  // Pushing may be what let its job go, so a busy peer is left to push_busy_peers.
  if (peer.linked() || has_output(peer) || !engine().network.hang_up(peer)) mark_busy(peer);
}

}  // namespace tern::ch3
