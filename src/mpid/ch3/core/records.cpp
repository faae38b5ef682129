#include "mpid/ch3/core/records.hpp"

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

}  // namespace

void begin_send_record(Request& send, int destination) noexcept {
  Transfer& transfer = begin_record(send, send.packet.tag);
  name_peer(transfer, *send.vc);
  transfer.rank = destination;
  transfer.sent = true;
  transfer.source_memory = memory_of(send.packet);
  transfer.bytes = send.length;
  // In shared memory, the step that sends one record or takes the data says otherwise.
  transfer.transport = transport_of(*send.vc);
}

void begin_receive_record(Request& receive, MemoryKind memory, int tag) noexcept {
  begin_record(receive, tag).destination_memory = memory;
}

void record_match(Request& receive, const Vc& sender, const Header& message,
                  Transport transport) noexcept {
  Transfer& transfer = receive.transfer;
  name_peer(transfer, sender);
  transfer.rank = message.source;
  transfer.tag = message.tag;
  transfer.transport = transport;
  transfer.protocol = packet_of(message) == kRts ? Protocol::rendezvous : Protocol::eager;
  transfer.source_memory = memory_of(message);
  const bool by_netmod = transport == Transport::netmod && sender.heard_through != nullptr;
  transfer.netmod = by_netmod ? sender.heard_through->name.c_str() : nullptr;
  transfer.bytes = receive.status.bytes;
  transfer.started = now();
}

}  // namespace tern::ch3
