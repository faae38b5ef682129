#include "mpid/ch3/vci/emit.hpp"

#include <bit>

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {
namespace {

using Stores = nemesis::ShmSender::Stores;

// Rendezvous data goes to a netmod in pieces, few at a time, so that replies can pass it.
constexpr std::size_t kContiguousPiece = std::size_t{4} << 20;
constexpr std::size_t kPackedPiece = std::size_t{64} << 10;
constexpr int kMostPiecesInNetmod = 2;

netmod::Sent hand_to_netmod(Vc& vc, const Header& header, Bytes payload, Request* request,
                            bool may_defer) noexcept {
  const netmod::Sent sent = vc.netmod->netmod->send(
      *vc.endpoint, std::bit_cast<netmod::Header>(header), payload, request, may_defer);
  vc.vci.netmods.refresh(*vc.netmod);
  if (vc.netmod->activity == netmod::Activity::sending) note_work(vc.vci);
  return sent;
}

bool put_fragment(nemesis::ShmSender& shm_sender, Request& request, std::size_t length) noexcept {
  Payload& payload = request.payload;
  const std::byte* const filled =
      request.packet.kind == kData ? shm_sender.copy_buffers.filled_for(&request) : nullptr;
  const bool sent = shm_sender.put(request.packet, length, [&](std::byte* to, Stores stores) {
    if (to == filled) return payload.skip(length);
    stores == Stores::streaming ? payload.read_streaming(to, length) : payload.read(to, length);
  });
  // It holds this fragment and no later one, even if this one went another way.
  if (sent && filled != nullptr) shm_sender.copy_buffers.fill_for(nullptr, {});
  return sent;
}

Step emit_to_shared_memory(Vc& vc, Request& request) noexcept {
  nemesis::ShmSender& shm_sender = vc.shm_sender;
  const Payload& payload = request.payload;
  // A nonblocking sender that spoke last is in a stream, whose messages overlap each other already.
  const bool in_stream = request.may_defer && !shm_sender.copy_buffers.fresh();
  const std::size_t fragment = in_stream ? SIZE_MAX : nemesis::fragment_for(request.length);
  const auto next_length = [&] {
    return shm_sender.room_for(std::min(payload.remaining(), fragment));
  };
  Step step = Step::blocked;
  if (packet_of(request.packet) == kEager) {
    if (next_length() == payload.remaining()) {
      const Transport transport = shm_sender.has_ring() ? Transport::fastbox : Transport::queue;
      if (!put_fragment(shm_sender, request, payload.remaining())) return Step::blocked;
      if (request.tracked()) request.transfer.transport = transport;
      return Step::finished;
    }
    Header start = request.packet;
    set_packet(start, kEagerStart);
    if (!emit_control(vc, start, bytes_of(EagerStart{request.length}))) return Step::blocked;
    request.packet.kind = kEagerMore;
    step = Step::moved;
  }
  for (; put_fragment(shm_sender, request, next_length()); step = Step::moved) {
    if (payload.remaining() == 0) return Step::finished;
    // Taking turns with the other end's fragments, each goes in the copy buffer that has just been
    // read.
    if (request.packet.kind == kData && vc.shm_receiver.has_waiting()) return Step::gave_way;
  }
  return step;
}

Step emit_to_netmod(Vc& vc, Request& request) noexcept {
  const bool is_data = request.packet.kind == kData;
  if (is_data && vc.data_in_netmod >= kMostPiecesInNetmod) return Step::blocked;
  Payload& payload = request.payload;
  const bool in_place = payload.contiguous() && request.in_place;
  const std::size_t piece = !is_data ? SIZE_MAX : in_place ? kContiguousPiece : kPackedPiece;
  const Bytes bytes = payload.view(std::min(payload.remaining(), piece));
  const netmod::Sent sent = hand_to_netmod(vc, request.packet, bytes, &request, request.may_defer);
  if (sent == netmod::Sent::retry) return Step::blocked;
  payload.skip(bytes.size());
  if (sent == netmod::Sent::pending) {
    request.Link<>::unlink();
    request.stage = Request::Stage::in_netmod;
    request.stop_holding();
    vc.data_in_netmod += is_data ? 1 : 0;
    return Step::moved;
  }
  return payload.remaining() == 0 ? Step::finished : Step::moved;
}

}  // namespace

bool emit_control(Vc& vc, const Header& header, Bytes body, bool may_defer) noexcept {
  if (vc.endpoint != nullptr) {
    return hand_to_netmod(vc, header, body, nullptr, may_defer) != netmod::Sent::retry;
  }
  return vc.shm_sender.put(header, body.size(), [&](std::byte* to, Stores /*stores*/) {
    copy_bytes(to, body.data(), body.size());
  });
}

Step emit(Vc& vc, Request& request) noexcept {
  if (!carries_data(request.packet)) {
    const bool sent = emit_control(vc, request.packet, request.body.bytes(), request.may_defer);
    return sent ? Step::finished : Step::blocked;
  }
  const bool charged = packet_of(request.packet) == kEager;
  if (charged && !vc.credits.any_with_reserve()) return Step::blocked;
  const Step step =
      vc.endpoint != nullptr ? emit_to_netmod(vc, request) : emit_to_shared_memory(vc, request);
  if (charged && step != Step::blocked) vc.credits.left -= charge_for(request.length);
  return step;
}

void fill_ahead(const Request& send) noexcept {
  nemesis::ShmSender& shm_sender = send.vc->shm_sender;
  const bool fills = shm_sender.has_ring() && !send.may_defer && send.payload.contiguous() &&
                     send.vc->last_method == Method::pipeline && send.vc->vci.may_spin;
  const std::size_t length = std::min(send.payload.remaining(), nemesis::fragment_for(send.length));
  shm_sender.copy_buffers.fill_for(&send,
                                   fills ? Bytes(send.payload.next_byte(), length) : Bytes());
}

}  // namespace tern::ch3
