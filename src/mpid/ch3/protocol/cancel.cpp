#include "mpid/ch3/protocol/cancel.hpp"

#include "mpid/ch3/protocol/rendezvous.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

void cancel(Request& request) {
  using Stage = Request::Stage;
  const Packet packet = packet_of(request.packet);
  if (request.stage == Stage::rts_sent && packet == kRts) {
    return send_control(*request.vc, {kCancel, request.packet.target, 0, 0}, Cancel{request.index});
  }
  if (request.stage == Stage::queued && (packet == kEager || packet == kRts)) {
    request.Link<>::unlink();
  } else if (request.stage == Stage::posted) {
    request.context->queues().posted.remove(request);
  } else {
    return;
  }
  request.status.cancelled = true;
  request.complete();
}

bool handle_cancel(Vc& sender, const Header& header, const Cancel& cancel) noexcept {
  if (MatchQueues* const queues = sender.vci.queues_for(header.target)) {
    UnexpectedMessage* const message = queues->unexpected.find_rts(sender, cancel.send);
    if (message == nullptr) return true;  // it has been matched, and the sender will hear of that
    queues->unexpected.remove(*message);
    message->destroy();
  }
  send_control(sender, {kCancelled, cancel.send, 0, 0}, Cancelled{header.target});
  return true;
}

bool handle_cancelled(Vc& receiver, const Header& header, const Cancelled& cancelled) noexcept {
  Request* const send = request_at(header.target, Request::Stage::rts_sent, receiver);
  // A freed communicator answers even for a send that it had received.
  if (send != nullptr && packet_of(send->packet) == kRts &&
      send->packet.target == cancelled.context) {
    send->status.cancelled = true;
    send->complete();
  }
  return true;
}

}  // namespace tern::ch3
