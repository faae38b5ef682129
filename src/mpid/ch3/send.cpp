// Starting sends: straight into a ring, or with a request.
#include "mpid/ch3/left_send.hpp"
#include "mpid/ch3/memory.hpp"
#include "mpid/ch3/progress/poll.hpp"
#include "mpid/ch3/protocol/envelope.hpp"
#include "mpid/ch3/protocol/rendezvous.hpp"
#include "mpid/ch3/tracking.hpp"
#include "mpid/ch3/transfer.hpp"
#include "mpid/ch3/vci/flow_control.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

namespace {

// A program that only starts sends must still hear its receiver's answer.
void look_for_grant(Vc& vc) noexcept {
  Vci& vci = vc.vci;
  if (vc.credits.asking != Credits::Asking::sent || vci.handling_packets()) return;
  if (vc.path > Path::segment) vci.device.network->poll_for(&vc);
  vci.receivers.sweep();
  poll_shared_memory(vci);
}

void begin_gpu_send(Request& request, GpuPayload& payload, bool eager) {
  try {
    payload.begin_sending(eager);
  } catch (...) {
    request.payload.close(nullptr, request.status.error);
    throw;
  }
}

void begin(Request& request, const Buffer& buffer, int destination, int tag, SendMode mode) {
  Context& context = *request.context;
  Vc& vc = context.vc(destination);
  Device& device = vc.vci.device;
  const MemoryKind memory = device.addresses.kind_of(buffer);
  open_payload(vc.vci, request.payload, buffer, is_on_gpu(memory));
  const std::size_t bytes = request.length = request.payload.remaining();
  const bool eager = mode == SendMode::standard &&
                     bytes <= (vc.path == Path::network ? device.tuning.net_eager_limit
                                                        : device.tuning.eager_limit);
  if (GpuPayload* const on_gpu = request.payload.on_gpu()) begin_gpu_send(request, *on_gpu, eager);

  if (eager && !vc.credits.any() && vc.send_queue.empty()) look_for_grant(vc);
  // In an exchange, receiving first brings copy buffers whose lines are in the cache.
  if (eager && bytes > nemesis::kLongestFragment && !context.queues().posted.empty()) {
    take_waiting_message(vc);
  }
  request.vc = &vc;
  request.in_place = false;
  request.packet = {kind_for(eager ? kEager : kRts, memory), context.context_id_at(destination),
                    context.rank(), tag};
  if (!eager) prepare_rts(request);
  if (tracking()) begin_send_record(request, destination);
  if (!eager && vc.path > Path::segment) request.pool->netmod_waits.begin(request);
  if (vc.path == Path::network && eager && !request.may_defer) copy_ahead_of_netmod(request);
  enqueue(request);
}

// An eager message to this process needs no request either. False if it has not been sent.
bool send_to_self(Context& context, const Buffer& buffer, int destination, int tag) noexcept {
  Vc* const self = context.known_vc(destination);
  if (self == nullptr || self->path != Path::self || self->failed() || tracking() ||
      !is_surely_host_run(buffer) || buffer.bytes() > device().tuning.eager_limit ||
      overfills_budget(*self)) {
    return false;
  }
  const Header header{kind_for(kEager, memory_kind_of(buffer.first_byte())),
                      context.context_id_at(destination), context.rank(), tag};
  handle_whole_message(*self, header, {buffer.first_byte(), buffer.bytes()});
  return !self->failed();
}

[[gnu::noinline]] Request& start_with_request(Context& context, Buffer buffer, int destination,
                                              int tag, SendMode mode, bool may_defer) {
  if (mode == SendMode::standard && send_to_self(context, buffer, destination, tag)) {
    return *device().completed_send;
  }
  RequestPool& pool = context.vci().requests;
  Request& request = pool.take(&context);
  request.may_defer = may_defer;
  pool.give_back_on_failure(request, [&] { begin(request, buffer, destination, tag, mode); });
  return request;
}

[[gnu::noinline]] void send_with_request(Context& context, Buffer buffer, int destination, int tag,
                                         SendMode mode) {
  Request& request = start_with_request(context, buffer, destination, tag, mode, false);
  if (!request.done && leave_if_held_up(request)) return;
  wait(request);
  const int error = request.status.error;
  request.release();
  if (error != MPI_SUCCESS) fail_recorded(error);
}

// The VC, if the message may go straight into its ring.
[[gnu::always_inline]] inline Vc* direct_vc(Context& context, const Buffer& buffer,
                                            int destination) noexcept {
  Vc* const vc = context.known_vc(destination);
  return vc != nullptr && buffer.contiguous() && buffer.bytes() <= device().tuning.direct_limit &&
                 vc->send_queue.empty() && vc->credits.any()
             ? vc
             : nullptr;
}

[[gnu::always_inline]] inline bool put(Vc& vc, Context& context, const Buffer& buffer,
                                       int destination, int tag, MemoryKind memory) noexcept {
  const std::size_t bytes = buffer.bytes();
  const Header header{kind_for(kEager, memory), context.context_id_at(destination), context.rank(),
                      tag};
  if (!vc.shm_sender.put_in_ring(header, buffer.first_byte(), bytes, vc.reply_slot)) return false;
  vc.credits.left -= charge_for(bytes);
  return true;
}

// For a transfer that is tracked, or whose memory may be of a special kind.
[[gnu::noinline]] bool put_and_report(Vc& vc, Context& context, Buffer buffer, int destination,
                                      int tag) noexcept {
  const MemoryKind memory = memory_kind_of(buffer);
  if (is_on_gpu(memory)) return false;
  const std::uint8_t weight = tracking() ? tracer().next_sample_weight() : 0;
  const Nanoseconds start = weight != 0 ? now() : 0;
  if (!put(vc, context, buffer, destination, tag, memory)) return false;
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
  name_peer(transfer, vc);
  tracer().report(transfer);
  return true;
}

[[gnu::always_inline]] inline bool send_directly(Context& context, const Buffer& buffer,
                                                 int destination, int tag) noexcept {
  Vc* const vc = direct_vc(context, buffer, destination);
  if (vc == nullptr) return false;
  if (gpu::may_be_in_use() ||
      (kTrackingBuilt && (tracking() || device().heap.given.may_hold(buffer.first_byte()))))
      [[unlikely]] {
    return put_and_report(*vc, context, buffer, destination, tag);
  }
  return put(*vc, context, buffer, destination, tag, MemoryKind::system);
}

}  // namespace

bool try_send(Context& context, const Buffer& buffer, int destination, int tag) noexcept {
  return send_directly(context, buffer, destination, tag);
}

void send(Context& context, const Buffer& buffer, int destination, int tag, SendMode mode) {
  if (mode == SendMode::standard && send_directly(context, buffer, destination, tag)) [[likely]] {
    return count_pass(context.vci());
  }
  send_with_request(context, buffer, destination, tag, mode);
}

Request& start_send(Context& context, const Buffer& buffer, int destination, int tag,
                    SendMode mode) {
  // A tracked send needs a request of its own, to keep its record.
  if (mode == SendMode::standard && !tracking() && send_directly(context, buffer, destination, tag))
      [[likely]] {
    context.known_vc(destination)->shm_sender.prefetch(buffer.bytes());
    return *device().completed_send;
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

}  // namespace tern::ch3
