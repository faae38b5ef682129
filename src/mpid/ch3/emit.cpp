#include "mpid/ch3/emit.hpp"

#include <bit>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/gpu_rendezvous.hpp"
#include "mpid/ch3/outbound.hpp"

namespace tern::ch3 {
namespace {

using Stores = nemesis::ShmSender::Stores;

// Rendezvous data goes to a netmod in pieces, few at a time, so that replies can pass it.
constexpr std::size_t kContiguousPiece = std::size_t{4} << 20;
constexpr std::size_t kPackedPiece = std::size_t{64} << 10;
constexpr int kMostPiecesInNetmod = 2;

netmod::Sent hand_to_netmod(Vc& peer, const Header& header, Bytes payload, Request* request,
                            bool may_defer) noexcept {
  const netmod::Sent sent = peer.netmod->netmod->send(
      *peer.endpoint, std::bit_cast<netmod::Header>(header), payload, request, may_defer);
  engine().netmods.refresh(*peer.netmod);
  return sent;
}

bool put_fragment(nemesis::ShmSender& outlet, Request& request, std::size_t length) noexcept {
  Payload& payload = request.payload;
  const std::byte* const filled =
      request.packet.kind == kData ? outlet.copy_buffers.filled_for(&request) : nullptr;
  return outlet.put(request.packet, length, [&](std::byte* to, Stores stores) {
    if (to == filled) return payload.skip(length);
    stores == Stores::streaming ? payload.read_streaming(to, length) : payload.read(to, length);
  });
}

Step emit_to_shared_memory(Vc& peer, Request& request) noexcept {
  nemesis::ShmSender& outlet = peer.outlet;
  const Payload& payload = request.payload;
  // A nonblocking sender that spoke last is in a stream, whose messages overlap each other already.
  const bool in_stream = request.may_defer && !outlet.copy_buffers.fresh();
  const std::size_t fragment = in_stream ? SIZE_MAX : nemesis::fragment_for(request.terms.bytes);
  const auto next_length = [&] { return outlet.room_for(std::min(payload.remaining(), fragment)); };
  Step step = Step::blocked;
  if (packet_of(request.packet) == kEager) {
    if (next_length() == payload.remaining()) {
      const Transport transport = outlet.has_ring() ? Transport::fastbox : Transport::queue;
      if (!put_fragment(outlet, request, payload.remaining())) return Step::blocked;
      if (request.tracked()) request.transfer.transport = transport;
      return Step::finished;
    }
    Header start = request.packet;
    set_packet(start, kEagerStart);
    if (!emit_terms(peer, start, request.terms, false)) return Step::blocked;
    request.packet.kind = kEagerMore;
    step = Step::moved;
  }
  for (; put_fragment(outlet, request, next_length()); step = Step::moved) {
    if (payload.remaining() == 0) return Step::finished;
    // Taking turns with the peer's fragments, each goes in the shuttle that has just been read.
    if (request.packet.kind == kData && peer.shm_receiver.has_waiting()) return Step::gave_way;
  }
  return step;
}

Step emit_to_netmod(Vc& peer, Request& request) noexcept {
  const bool is_data = request.packet.kind == kData;
  if (is_data && peer.data_in_netmod >= kMostPiecesInNetmod) return Step::blocked;
  Payload& payload = request.payload;
  const bool in_place = payload.contiguous() && request.terms.contiguous != 0;
  const std::size_t piece = !is_data ? SIZE_MAX : in_place ? kContiguousPiece : kPackedPiece;
  const Bytes bytes = payload.view(std::min(payload.remaining(), piece));
  const netmod::Sent sent =
      hand_to_netmod(peer, request.packet, bytes, &request, request.may_defer);
  if (sent == netmod::Sent::retry) return Step::blocked;
  payload.skip(bytes.size());
  if (sent == netmod::Sent::pending) {
    request.Link<>::unlink();
    request.stage = Request::Stage::in_netmod;
    stop_holding(request);
    peer.data_in_netmod += is_data ? 1 : 0;
    return Step::moved;
  }
  return payload.remaining() == 0 ? Step::finished : Step::moved;
}

}  // namespace

bool emit_terms(Vc& peer, const Header& header, const Terms& terms, bool may_defer) noexcept {
  if (peer.endpoint == nullptr) {
    return peer.outlet.put(header, sizeof terms, [&](std::byte* to, Stores /*stores*/) {
      std::memcpy(to, &terms, sizeof terms);
    });
  }
  return hand_to_netmod(peer, header, terms.as_bytes(), nullptr, may_defer) != netmod::Sent::retry;
}

Step emit(Vc& peer, Request& request) noexcept {
  if (!carries_data(request.packet)) {
    const bool exposes = request.packet.kind == kPush || request.packet.kind == kPull;
    const bool sent = exposes ? emit_exposure(peer, request)
                              : emit_terms(peer, request.packet, request.terms, request.may_defer);
    return sent ? Step::finished : Step::blocked;
  }
  const bool charged = packet_of(request.packet) == kEager;
  if (charged && !may_send_eagerly(peer)) return Step::blocked;
  const Step step = peer.endpoint != nullptr ? emit_to_netmod(peer, request)
                                             : emit_to_shared_memory(peer, request);
  if (charged && step != Step::blocked) peer.allowance.left -= charge_for(request.terms.bytes);
  return step;
}

void fill_ahead(const Request& send) noexcept {
  nemesis::ShmSender& outlet = send.peer->outlet;
  // Without a ring the first fragments go by the queue, and a later one would take the shuttle.
  const bool fills = outlet.has_ring() && !send.may_defer && send.payload.contiguous() &&
                     send.terms.in_heap == 0 && engine().may_spin;
  if (std::byte* const shuttle = outlet.copy_buffers.fill_for(fills ? &send : nullptr)) {
    copy_bytes(shuttle, send.payload.next_byte(),
               std::min(send.payload.remaining(), nemesis::fragment_for(send.terms.bytes)));
  }
}

}  // namespace tern::ch3
