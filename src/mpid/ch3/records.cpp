#include "mpid/ch3/records.hpp"

namespace tern::ch3 {
namespace {

Transfer& begin_record(Request& request, int tag) noexcept {
  request.duties |= Request::kTracked;
  const Nanoseconds time = now();
  request.transfer = {.context = request.context,
                      .tag = tag,
                      .activity = activity_for(tag),
                      .weight = 1,
                      .posted = time,
                      .started = time};
  return request.transfer;
}

const char* name_of(const nemesis::PollList::Entry* netmod) noexcept {
  return netmod != nullptr ? netmod->name.c_str() : nullptr;
}

}  // namespace

void begin_send_record(Request& send, const Buffer& buffer, int destination) noexcept {
  Transfer& transfer = begin_record(send, send.packet.tag);
  const Vc& peer = *send.peer;
  name_peer(transfer, peer);
  transfer.rank = destination;
  transfer.sent = true;
  transfer.source_memory = memory_of(send.packet);
  transfer.bytes = buffer.bytes();
  // In shared memory, the step that sends one record or takes the data says otherwise.
  transfer.transport = transport_of(peer);
}

void begin_receive_record(Request& receive, const Buffer& buffer, int tag) noexcept {
  begin_record(receive, tag).destination_memory = memory_kind_of(buffer);
}

void record_match(Request& receive, const Vc& sender, const Header& message,
                  Transport transport) noexcept {
  Transfer& transfer = receive.transfer;
  name_peer(transfer, sender);
  transfer.rank = message.source;
  transfer.tag = message.tag;
  transfer.transport = transport;
  transfer.protocol = packet_of(message) == kAnnounce ? Protocol::rendezvous : Protocol::eager;
  transfer.source_memory = memory_of(message);
  transfer.netmod = transport == Transport::netmod ? name_of(sender.heard_through) : nullptr;
  transfer.bytes = receive.status.bytes;
  transfer.started = now();
}

void end_record(Request& request) noexcept {
  if (request.status.cancelled || request.status.error != MPI_SUCCESS) return;
  Transfer& transfer = request.transfer;
  if (transfer.sent && transfer.transport == Transport::netmod) {
    transfer.netmod = name_of(request.peer->netmod);
  }
  transfer.ended = now();
  request.status.recorded = true;
  report_transfer(transfer);
}

}  // namespace tern::ch3
