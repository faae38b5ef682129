// Probing, and receiving what a matched probe took.

#include "mpid/ch3/memory.hpp"
#include "mpid/ch3/protocol/envelope.hpp"
#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::ch3 {

std::optional<Status> probe(Context& context, int source, int tag) {
  if (const UnexpectedMessage* const message = find_unexpected(context, source, tag)) {
    return Status{message->header.source, message->header.tag, message->length()};
  }
  const Vc* const dead = context.vci().failed_vcs != 0 ? failed_source(context, source) : nullptr;
  if (dead != nullptr) return Status{.error = failure_code(*dead)};
  return std::nullopt;
}

Status wait_for_message(Context& context, int source, int tag) {
  // This stands in for a receive, so that the source is polled and watched as for one.
  Request& standing = context.vci().requests.take(&context);
  standing.vc = source != MPI_ANY_SOURCE ? &context.vc(source) : nullptr;
  standing.stage = Request::Stage::probing;
  expect_from(context.vci(), standing, standing.vc.get());
  const Holding holding(context.vci().device.locks, standing.locks);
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

Request* take_probed(Context& context, const Status& probed) {
  RequestPool& pool = context.vci().requests;
  Request& request = pool.take(&context);
  request.stage = Request::Stage::probed;
  request.message = context.queues().unexpected.find(probed.source, probed.tag);
  if (take_unexpected(context.queues(), *request.message)) return &request;
  pool.give_back(request);
  return nullptr;
}

void begin_probed_receive(Request& request, const Buffer& buffer) {
  Vci& vci = request.context->vci();
  open_payload(vci, request.payload, buffer, on_gpu(buffer));
  if (tracking())
    begin_receive_record(request, memory_kind_of(buffer), request.message->header.tag);
  expect_from(vci, request, request.message->sender.get());
  receive_unexpected(request, *request.message);
}

}  // namespace tern::ch3
