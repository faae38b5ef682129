// How the device fills in the record of a transfer. Every function is for use while tracking.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

inline void name_peer(Transfer& transfer, const Vc& vc) noexcept {
  transfer.peer_job = vc.name.job;
  transfer.peer_rank = static_cast<int>(vc.name.rank);
}

// The transport to or from that process, of a message that takes several packets.
inline Transport transport_of(const Vc& vc) noexcept {
  if (vc.path == Path::self) return Transport::self;
  return vc.path == Path::network ? Transport::netmod : Transport::pipelined;
}

// The transport of a packet that has just come from that process.
inline Transport inward_transport(const Vc& sender, const Header& header) noexcept {
  const Transport transport = transport_of(sender);
  if (transport != Transport::pipelined || packet_of(header) != kEager) return transport;
  return sender.shm_receiver.ring.attached() ? Transport::fastbox : Transport::queue;
}

void begin_send_record(Request& send, int destination) noexcept;
void begin_receive_record(Request& receive, MemoryKind memory, int tag) noexcept;
// The receive has met its message.
void record_match(Request& receive, const Vc& sender, const Header& message,
                  Transport transport) noexcept;

}  // namespace tern::ch3
