// Receiving: straight from a ring, from what came early, or by posting a request.

#include "util/cpu.hpp"

#include "mpid/ch3/memory.hpp"
#include "mpid/ch3/protocol/envelope.hpp"
#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::ch3 {
namespace {

// About two microseconds, after which the other sources and the netmods get their turn.
constexpr int kDirectSpins = 64;

// The latency path. With nothing else in its queues, a blocking receive watches its source's
// ring and copies out of it, with no request and no matching.
template <class OnMatch>
[[gnu::always_inline]] inline bool receive_directly(Context& context, const Buffer& buffer,
                                                    int source, int tag, Status& status,
                                                    OnMatch on_match) noexcept {
  Vc* const vc = source != MPI_ANY_SOURCE ? context.known_vc(source) : nullptr;
  if (vc == nullptr || !vc->shm_receiver.ring.attached() || !buffer.contiguous() ||
      !context.queues().idle()) {
    return false;
  }
  nemesis::ShmReceiver& in = vc->shm_receiver;
  const std::size_t room = buffer.bytes();
  std::byte* const to = buffer.first_byte();
  nemesis::ShmReceiver::Next next = in.peek();
  for (int spins = context.vci().may_spin ? kDirectSpins : 0; !next; --spins) {
    if (spins == 0 || context.vci().tasks.any_due()) return false;
    spin_pause();
    next = in.peek();
  }
  const nemesis::RingReader::Record record = in.open(next);
  const Header& header = record.header;
  const Bytes payload = record.payload;
  if (!fits_in_ring(context, context.context_id(), source, tag, header.kind, header) ||
      payload.size() > room || !in.plausible(record)) [[unlikely]] {
    return false;
  }
  on_match(header);
  copy_bytes(to, payload.data(), payload.size());
  status = {source, header.tag, payload.size()};
  in.consume(next, record);
  return true;
}

// A whole eager message that came early needs no request either.
bool receive_early_message(Context& context, const Buffer& buffer, int source, int tag,
                           Status& status) noexcept {
  if (tracking() || !buffer.contiguous()) return false;
  UnexpectedMessage* const message = find_unexpected(context, source, tag);
  if (message == nullptr || !message->is_whole() || message->length() > buffer.bytes() ||
      on_gpu(buffer)) {
    return false;
  }
  context.queues().unexpected.remove(*message);
  status = {message->header.source, message->header.tag, message->length()};
  copy_bytes(buffer.first_byte(), message->data(), status.bytes);
  message->destroy();
  count_pass(context.vci());
  return true;
}

[[gnu::noinline]] Status receive_with_request(Context& context, Buffer buffer, int source,
                                              int tag) {
  if (Status status; receive_early_message(context, buffer, source, tag, status)) return status;
  Request& request = start_receive(context, buffer, source, tag);
  request.cancellable = false;
  wait(request);
  const Status status = request.status;
  request.release();
  return status;
}

[[gnu::always_inline]] inline Status receive_on_host(Context& context, const Buffer& buffer,
                                                     int source, int tag) {
  Status status;
  if (!receive_directly(context, buffer, source, tag, status, [](const Header&) {})) [[unlikely]] {
    return receive_with_request(context, buffer, source, tag);
  }
  count_pass(context.vci());
  return status;
}

[[gnu::noinline]] Status receive_anywhere(Context& context, Buffer buffer, int source, int tag) {
  return on_gpu(buffer) ? receive_with_request(context, buffer, source, tag)
                        : receive_on_host(context, buffer, source, tag);
}

// The record is prepared while the message is still on its way.
[[gnu::noinline, gnu::flatten]] Status receive_and_report(Context& context, Buffer buffer,
                                                          int source, int tag) {
  tracer().report_put_off_receive();
  const Vc* const sender = source != MPI_ANY_SOURCE ? context.known_vc(source) : nullptr;
  if (sender == nullptr) return receive_with_request(context, buffer, source, tag);
  Transfer& transfer = tracer().latest_receive;
  transfer = {.context = &context,
              .rank = source,
              .transport = Transport::fastbox,
              .activity = activity_for(tag),
              .destination_memory = memory_kind_of(buffer),
              .weight = tracer().next_sample_weight()};
  if (is_on_gpu(transfer.destination_memory))
    return receive_with_request(context, buffer, source, tag);
  name_peer(transfer, *sender);
  const bool timed = transfer.weight != 0;
  if (timed) transfer.posted = now();
  const auto on_match = [&](const Header& header) {
    if (timed) transfer.started = now();
    transfer.tag = header.tag;
    transfer.source_memory = memory_of(header);
  };
  Status status;
  if (!receive_directly(context, buffer, source, tag, status, on_match)) {
    return receive_with_request(context, buffer, source, tag);
  }
  transfer.bytes = status.bytes;
  if (timed) {
    transfer.ended = now();
    tracer().report(transfer);
  } else {
    tracer().put_off_latest_receive(context);
  }
  count_pass(context.vci());
  return status;
}

void post(MatchQueues& queues, Request& request, int source, int tag) {
  request.stage = Request::Stage::posted;
  request.packet.source = source;
  request.packet.tag = tag;
  queues.posted.add(request);
}

// Whether a receive has nothing to do but to be posted.
bool is_plain_receive(const Context& context, const Buffer& buffer, int source) noexcept {
  const Vc* const vc = source != MPI_ANY_SOURCE ? context.known_vc(source) : nullptr;
  return vc != nullptr && vc->path <= Path::segment && is_surely_host_run(buffer) &&
         context.queues().unexpected.empty() && context.vci().failed_vcs == 0 && !tracking();
}

[[gnu::noinline]] Request& start_in_general(Context& context, Buffer buffer, int source, int tag) {
  RequestPool& pool = context.vci().requests;
  Request& request = pool.take(&context);
  pool.give_back_on_failure(request, [&] { begin_receive(request, buffer, source, tag); });
  return request;
}

// With one channel, the pool's address needs no load. See docs/architecture.md#stores.
[[gnu::always_inline]] inline Request& take_request(Context& context) {
  if (instance.early.locks.several_open()) [[unlikely]] {
    return context.vci().requests.take(&context);
  }
  return device().first.requests.take(&context);
}

}  // namespace

Status receive(Context& context, const Buffer& buffer, int source, int tag) {
  if (tracking()) [[unlikely]] {
    return receive_and_report(context, buffer, source, tag);
  }
  if (gpu::may_be_in_use()) [[unlikely]] {
    return receive_anywhere(context, buffer, source, tag);
  }
  return receive_on_host(context, buffer, source, tag);
}

void begin_receive(Request& request, const Buffer& buffer, int source, int tag) {
  Context& context = *request.context;
  MatchQueues& queues = context.queues();
  Vc* const vc = source != MPI_ANY_SOURCE ? &context.vc(source) : nullptr;
  open_payload(context.vci(), request.payload, buffer, on_gpu(buffer));
  if (tracking()) [[unlikely]] {
    begin_receive_record(request, memory_kind_of(buffer), tag);
  }
  expect_from(context.vci(), request, vc);
  while (UnexpectedMessage* const message = find_unexpected(context, source, tag)) {
    if (take_unexpected(queues, *message)) return receive_unexpected(request, *message);
  }
  if (context.vci().failed_vcs != 0) [[unlikely]] {
    if (Vc* const dead = failed_source(context, source)) return request.complete_as_failed(*dead);
  }
  if (vc != nullptr && vc->path > Path::segment) request.vc = vc;
  request.cancellable = tag >= MPI_ANY_TAG;
  post(queues, request, source, tag);
}

void expect_reply(Request& receive, Vc& source) noexcept {
  if (receive.stage != Request::Stage::posted || source.path != Path::segment) return;
  receive.vc = &source;
  await_answer(receive);
}

Request& start_receive(Context& context, const Buffer& buffer, int source, int tag) {
  if (!is_plain_receive(context, buffer, source)) [[unlikely]] {
    return start_in_general(context, buffer, source, tag);
  }
  MatchQueues& queues = context.queues();
  Request& request = take_request(context);
  request.payload.open(buffer);
  post(queues, request, source, tag);
  return request;
}

}  // namespace tern::ch3
