#include "mpid/ch3/protocol/cancel.hpp"

#include "mpid/ch3/protocol/joint_copy.hpp"
#include "mpid/ch3/protocol/rendezvous.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

namespace {

// False if a receive has matched it.
bool withdraw(Request& send) noexcept {
  Vci& vci = send.vc->vci;
  if (!own_ticket(vci, send.ticket).withdraw()) return false;
  if (send.stage == Request::Stage::queued) return true;
  send_control(*send.vc, {kWithdrawn, send.packet.target, 0, 0},
               Withdrawn{send.index, send.ticket});
  vci.requests.tickets.give_back_once_forgotten(std::exchange(send.ticket, 0));
  return true;
}

// False if it has been matched.
bool drop_rts(Vc& sender, ContextId context, std::uint32_t send) noexcept {
  MatchQueues* const queues = sender.vci.queues_for(context);
  if (queues == nullptr) return true;
  UnexpectedMessage* const message = queues->unexpected.find_rts(sender, send);
  if (message == nullptr) return false;
  queues->unexpected.remove(*message);
  message->destroy();
  return true;
}

}  // namespace

void cancel(Request& request) {
  using Stage = Request::Stage;
  const Packet packet = packet_of(request.packet);
  if (request.stage == Stage::rts_sent && packet == kRts) {
    if (!request.owns_ticket) {
      depend_on(*request.vc);
      return send_control(*request.vc, {kCancel, request.packet.target, 0, 0},
                          Cancel{request.index});
    }
    if (!withdraw(request)) return;
  } else if (request.stage == Stage::queued && (packet == kEager || packet == kRts)) {
    request.Link<>::unlink();
    if (request.owns_ticket) withdraw(request);
  } else if (request.stage == Stage::posted) {
    request.context->queues().posted.remove(request);
  } else {
    return;
  }
  request.status.cancelled = true;
  request.complete();
}

bool handle_cancel(Vc& sender, const Header& header, const Cancel& cancel) noexcept {
  if (drop_rts(sender, header.target, cancel.send)) {
    send_control(sender, {kCancelled, cancel.send, 0, 0}, Cancelled{header.target});
  }
  return true;
}

bool handle_withdrawn(Vc& sender, const Header& header, const Withdrawn& withdrawn) noexcept {
  if (sender.path != Path::segment) return false;
  drop_rts(sender, header.target, withdrawn.send);
  ticket_of(sender, withdrawn.ticket).forget();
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
