// Starting and cancelling sends.

#include "mpid/ch3/drain.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/gpu_rendezvous.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/records.hpp"
#include "mpid/ch3/shared_heap.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::ch3 {
namespace {

// A program that only starts sends must still hear its receiver's answer.
void look_for_grant(Vc& peer) noexcept {
  if (peer.allowance.asking != Allowance::Asking::sent || engine().handling_packets()) return;
  if (peer.path > Path::segment) engine().network.poll_for(&peer);
  engine().inlets.sweep();
  poll_shared_memory();
}

void say_where_data_lies(Terms& terms, const std::byte* data) noexcept {
  const std::optional<std::uint64_t> offset = heap_offset(data, terms.bytes);
  terms.in_heap = offset ? 1 : 0;
  terms.address = offset.value_or(reinterpret_cast<std::uint64_t>(data));
}

void begin(Request& request, const Buffer& buffer, int destination, int tag, SendMode mode) {
  Context& context = *request.context;
  Vc& peer = context.peer(destination);
  const Tuning& tuning = engine().tuning;
  const MemoryKind memory = memory_kind_of(buffer);
  request.payload.open(buffer, is_on_gpu(memory));
  const std::size_t bytes = request.payload.remaining();
  const bool eager =
      mode == SendMode::standard &&
      bytes <= (peer.path == Path::network ? tuning.net_eager_limit : tuning.eager_limit);
  const bool attachable = !eager && peer.path == Path::segment && request.payload.contiguous();
  if (eager && !peer.allowance.any() && peer.backlog.empty()) look_for_grant(peer);
  // In an exchange, receiving first brings shuttles whose lines are in the cache.
  if (eager && bytes > nemesis::kLongestFragment && !context.queues().posted.empty())
    take_waiting_message(peer);
  request.peer = &peer;
  request.packet = {kind_for(eager ? kEager : kAnnounce, memory),
                    context.context_id_at(destination), context.rank(), tag};
  request.terms = {.bytes = bytes, .request = request.index};
  if (attachable) say_where_data_lies(request.terms, buffer.first_byte());
  if (is_on_gpu(memory)) prepare_gpu_send(request, eager);
  if (tracking()) begin_send_record(request, buffer, destination);
  if (!eager && peer.path > Path::segment) engine().netmod_waits.begin(request);
  enqueue(request);
}

[[gnu::noinline]] Request& start_with_request(Context& context, Buffer buffer, int destination,
                                              int tag, SendMode mode, bool may_defer) {
  Request& request = engine().requests.take(&context);
  request.may_defer = may_defer;
  engine().requests.give_back_on_failure(request,
                                         [&] { begin(request, buffer, destination, tag, mode); });
  return request;
}

[[gnu::noinline]] void send_with_request(Context& context, Buffer buffer, int destination, int tag,
                                         SendMode mode) {
  Request& request = start_with_request(context, buffer, destination, tag, mode, false);
  wait(request);
  const int error = request.status.error;
  request.release();
  if (error != MPI_SUCCESS) fail_recorded(error);
}

// The peer, if the message may go straight into its ring.
[[gnu::always_inline]] inline Vc* direct_peer(Context& context, const Buffer& buffer,
                                              int destination) noexcept {
  Vc* const peer = context.known_peer(destination);
  return peer != nullptr && buffer.contiguous() && buffer.bytes() <= engine().tuning.direct_limit &&
                 peer->backlog.empty() && peer->allowance.any()
             ? peer
             : nullptr;
}

[[gnu::always_inline]] inline bool put(Vc& peer, Context& context, const Buffer& buffer,
                                       int destination, int tag, MemoryKind memory) noexcept {
  const std::size_t bytes = buffer.bytes();
  const Header header{kind_for(kEager, memory), context.context_id_at(destination), context.rank(),
                      tag};
  if (!peer.outlet.put_in_ring(header, buffer.first_byte(), bytes, peer.baton)) return false;
  peer.allowance.left -= charge_for(bytes);
  return true;
}

// For a transfer that is tracked, or whose memory may be of a special kind.
[[gnu::noinline]] bool put_and_report(Vc& peer, Context& context, Buffer buffer, int destination,
                                      int tag) noexcept {
  const MemoryKind memory = memory_kind_of(buffer);
  if (is_on_gpu(memory)) return false;
  const std::uint8_t weight = tracking() ? next_sample_weight() : 0;
  const Nanoseconds start = weight != 0 ? now() : 0;
  if (!put(peer, context, buffer, destination, tag, memory)) return false;
  if (!tracking()) return true;
  Transfer transfer{.context = &context,
                    .rank = destination,
                    .tag = tag,
                    .sent = true,
                    .transport = Transport::fastbox,
                    .activity = activity_for(tag),
                    .source_memory = memory,
                    .weight = weight,
                    .bytes = buffer.bytes(),
                    .posted = start,
                    .started = start,
                    .ended = weight != 0 ? now() : 0};
  name_peer(transfer, peer);
  report_transfer(transfer);
  return true;
}

[[gnu::always_inline]] inline bool send_directly(Context& context, const Buffer& buffer,
                                                 int destination, int tag) noexcept {
  Vc* const peer = direct_peer(context, buffer, destination);
  if (peer == nullptr) return false;
  if (gpu::may_be_in_use() ||
      (kTrackingBuilt && (tracking() || !is_surely_system_memory(buffer.first_byte()))))
      [[unlikely]] {
    return put_and_report(*peer, context, buffer, destination, tag);
  }
  return put(*peer, context, buffer, destination, tag, MemoryKind::system);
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
  // A tracked send needs a request of its own, to keep its record.
  if (mode == SendMode::standard && !tracking() && send_directly(context, buffer, destination, tag))
      [[likely]] {
    context.known_peer(destination)->outlet.prefetch(buffer.bytes());
    return engine().requests.completed_send();
  }
  return start_with_request(context, buffer, destination, tag, mode, true);
}

void begin_send(Request& request, const Buffer& buffer, int destination, int tag, SendMode mode) {
  if (mode == SendMode::standard && !tracking() &&
      try_send(*request.context, buffer, destination, tag)) {
    return request.complete();
  }
  request.may_defer = true;
  begin(request, buffer, destination, tag, mode);
}

void cancel(Request& request) {
  using Stage = Request::Stage;
  const bool unsent = request.stage == Stage::queued && (packet_of(request.packet) == kEager ||
                                                         packet_of(request.packet) == kAnnounce);
  if (request.stage == Stage::announced && packet_of(request.packet) == kAnnounce) {
    send_control(*request.peer, {kCancel, request.packet.target, 0, 0}, {.request = request.index});
  } else if (unsent || request.stage == Stage::posted) {
    if (unsent) {
      request.Link<>::unlink();
    } else {
      request.context->queues().posted.remove(request);
    }
    request.status.cancelled = true;
    request.complete();
  }
}

}  // namespace tern::ch3
