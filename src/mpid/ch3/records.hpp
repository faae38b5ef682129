// How the device fills in the record of a transfer. Every function is for use while tracking.
#pragma once

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

inline Activity activity_for(int tag) noexcept {
  if (detail::activity != Activity::unlabelled) return detail::activity;
  return tag < MPI_ANY_TAG ? Activity::internal : Activity::point_to_point;
}

inline void name_peer(Transfer& transfer, const Vc& peer) noexcept {
  transfer.peer_job = peer.name.job;
  transfer.peer_rank = static_cast<int>(peer.name.rank);
}

// The transport to or from that peer, of a message that takes several packets.
inline Transport transport_of(const Vc& peer) noexcept {
  if (peer.path == Path::self) return Transport::self;
  return peer.path == Path::network ? Transport::netmod : Transport::pipelined;
}

// The transport of a packet that has just come from that peer.
inline Transport inward_transport(const Vc& sender, const Header& header) noexcept {
  const Transport transport = transport_of(sender);
  if (transport != Transport::pipelined || packet_of(header) != kEager) return transport;
  return sender.shm_receiver.ring.attached() ? Transport::fastbox : Transport::queue;
}

// An untimed blocking receive is reported with the next transfer, so that an answer to its message
// can leave first. It keeps its context alive until then.
struct PutOffReceive {
  Transfer transfer;
  bool waiting = false;
};
inline PutOffReceive put_off;
void report_put_off_receive() noexcept;

void begin_send_record(Request& send, const Buffer& buffer, int destination) noexcept;
void begin_receive_record(Request& receive, const Buffer& buffer, int tag) noexcept;
// The receive has met its message.
void record_match(Request& receive, const Vc& sender, const Header& message,
                  Transport transport) noexcept;
void end_record(Request& request) noexcept;

}  // namespace tern::ch3
