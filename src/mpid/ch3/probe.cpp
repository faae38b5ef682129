// Probing, and receiving what a matched probe took.

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/explanation.hpp"
#include "mpid/ch3/failure.hpp"
#include "mpid/ch3/inbound.hpp"
#include "mpid/ch3/records.hpp"
#include "mpid/ch3/socket_polls.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::ch3 {

std::optional<Status> probe(Context& context, int source, int tag) {
  if (const UnexpectedMessage* const message = find_unexpected(context, source, tag)) {
    return Status{message->header.source, message->header.tag, message->terms.bytes};
  }
  const Vc* const dead = engine().failed_peers != 0 ? failed_source(context, source) : nullptr;
  if (dead != nullptr) return Status{.error = failure_code(*dead)};
  return std::nullopt;
}

Status wait_for_message(Context& context, int source, int tag) {
  // This stands in for a receive, so that the source is polled and watched as for one.
  Request& standing = engine().requests.take(&context);
  standing.peer = source != MPI_ANY_SOURCE ? &context.peer(source) : nullptr;
  standing.stage = Request::Stage::probing;
  expect_from(standing, standing.peer.get());
  std::optional<Status> found;
  // A wait may make progress after its last look, and so let the sender cancel the message.
  while (!found) {
    wait_until([&] { return probe(context, source, tag).has_value(); },
               [&](Explanation& why) { why.awaits_message(context, source, tag); });
    found = probe(context, source, tag);
  }
  standing.complete();
  standing.release();
  return *found;
}

Request& take_probed(Context& context, const Status& probed) {
  Request& request = engine().requests.take(&context);
  request.stage = Request::Stage::probed;
  request.message = context.queues().unexpected.find(probed.source, probed.tag);
  context.queues().unexpected.remove(*request.message);
  return request;
}

void begin_probed_receive(Request& request, const Buffer& buffer) {
  request.payload.open(buffer, on_gpu(buffer));
  if (tracking()) begin_receive_record(request, buffer, request.message->header.tag);
  expect_from(request, request.message->sender.get());
  receive_arrival(request, *request.message);
}

}  // namespace tern::ch3
