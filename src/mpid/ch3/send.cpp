// Starting and cancelling sends.

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::ch3 {
namespace {

void begin(Request& request, const Buffer& buffer, int destination, int tag, SendMode mode) {
  Context& context = *request.context;
  Peer& peer = context.peer(destination);
  const Tuning& tuning = engine().tuning;
  request.payload.open(buffer);
  const std::size_t bytes = request.payload.remaining();
  const bool eager =
      mode == SendMode::standard &&
      bytes <= (peer.path == Path::network ? tuning.net_eager_limit : tuning.eager_limit);
  const bool attachable = !eager && peer.path == Path::segment && request.payload.contiguous();
  request.peer = &peer;
  request.packet = {eager ? kEager : kAnnounce, context.mailbox_id_at(destination), context.rank(),
                    tag};
  request.terms = {bytes, attachable ? reinterpret_cast<std::uint64_t>(buffer.first_byte()) : 0,
                   request.index, 0};
  if (!eager && peer.path > Path::segment) engine().netmod_waits.begin(request);
  enqueue(request);
}

[[gnu::noinline]] Request& start_with_request(Context& context, const Buffer& buffer,
                                              int destination, int tag, SendMode mode,
                                              bool may_defer) {
  Request& request = engine().requests.take(&context);
  request.may_defer = may_defer;
  try {
    begin(request, buffer, destination, tag, mode);
  } catch (...) {
    engine().requests.give_back(request);
    throw;
  }
  return request;
}

[[gnu::noinline]] void send_with_request(Context& context, const Buffer& buffer, int destination,
                                         int tag, SendMode mode) {
  Request& request = start_with_request(context, buffer, destination, tag, mode, false);
  wait(request);
  const int error = request.outcome.error;
  request.release();
  if (error != MPI_SUCCESS) fail_recorded(error);
}

[[gnu::always_inline]] inline bool send_directly(Context& context, const Buffer& buffer,
                                                 int destination, int tag) noexcept {
  Peer* const peer = context.known_peer(destination);
  const std::size_t bytes = buffer.bytes();
  return peer != nullptr && buffer.contiguous() && bytes <= engine().tuning.direct_limit &&
         peer->backlog.empty() &&
         peer->outlet.put_in_ring({kEager, context.mailbox_id_at(destination), context.rank(), tag},
                                  buffer.first_byte(), bytes, peer->baton);
}

}  // namespace

bool try_send(Context& context, const Buffer& buffer, int destination, int tag) noexcept {
  return send_directly(context, buffer, destination, tag);
}

void send(Context& context, const Buffer& buffer, int destination, int tag, SendMode mode) {
  if (mode == SendMode::standard && send_directly(context, buffer, destination, tag)) [[likely]] {
    return count_pass();
  }
  send_with_request(context, buffer, destination, tag, mode);
}

Request& start_send(Context& context, const Buffer& buffer, int destination, int tag,
                    SendMode mode) {
  if (mode == SendMode::standard && send_directly(context, buffer, destination, tag)) [[likely]] {
    context.known_peer(destination)->outlet.prefetch();
    return engine().requests.completed_send();
  }
  return start_with_request(context, buffer, destination, tag, mode, true);
}

void begin_send(Request& request, const Buffer& buffer, int destination, int tag, SendMode mode) {
  if (mode == SendMode::standard && try_send(*request.context, buffer, destination, tag)) {
    return request.complete();
  }
  request.may_defer = true;
  begin(request, buffer, destination, tag, mode);
}

void cancel(Request& request) {
  using Stage = Request::Stage;
  const bool unsent = request.stage == Stage::queued &&
                      (request.packet.kind == kEager || request.packet.kind == kAnnounce);
  if (request.stage == Stage::announced) {
    send_control(*request.peer, {kCancel, request.packet.target, 0, 0}, {.request = request.index});
  } else if (unsent || request.stage == Stage::posted) {
    if (unsent) {
      request.Link<>::unlink();
    } else {
      request.context->mailbox().posted.remove(request);
    }
    request.outcome.cancelled = true;
    request.complete();
  }
}

}  // namespace tern::ch3
