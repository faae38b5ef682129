// Receiving: straight from a ring, from what came early, or by posting a request.

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/failure.hpp"
#include "mpid/ch3/inbound.hpp"
#include "mpid/ch3/records.hpp"
#include "mpid/ch3/socket_polls.hpp"
#include "mpid/ch3/transfer.hpp"
#include "util/cpu.hpp"

namespace tern::ch3 {
namespace {

// About two microseconds, after which the other sources and the netmods get their turn.
constexpr int kDirectSpins = 64;

// The latency path. With nothing else in the mailbox, a blocking receive watches its source's
// ring and copies out of it, with no request and no matching.
template <class OnMatch>
[[gnu::always_inline]] inline bool receive_directly(Context& context, const Buffer& buffer,
                                                    int source, int tag, Status& outcome,
                                                    OnMatch on_match) noexcept {
  Vc* const peer = source != MPI_ANY_SOURCE ? context.known_peer(source) : nullptr;
  if (peer == nullptr || !peer->shm_receiver.ring.attached() || !buffer.contiguous() ||
      !context.queues().idle()) {
    return false;
  }
  nemesis::ShmReceiver& inlet = peer->shm_receiver;
  const std::size_t room = buffer.bytes();
  std::byte* const to = buffer.first_byte();
  nemesis::ShmReceiver::Next next = inlet.peek();
  for (int spins = engine().may_spin ? kDirectSpins : 0; !next; --spins) {
    if (spins == 0) return false;
    spin_pause();
    next = inlet.peek();
  }
  const nemesis::RingReader::Record record = inlet.open(next);
  const auto& [header, payload, shuttle] = record;
  if (!is_whole_message(header.kind) || header.target != context.context_id() ||
      header.source != source || !tag_matches(tag, header.tag) || payload.size() > room ||
      !inlet.plausible(record)) [[unlikely]] {
    return false;
  }
  on_match(header);
  copy_bytes(to, payload.data(), payload.size());
  outcome = {source, header.tag, payload.size()};
  inlet.consume(next, record);
  return true;
}

// A whole eager message that came early needs no request either.
bool receive_early_message(Context& context, const Buffer& buffer, int source, int tag,
                           Status& outcome) noexcept {
  if (tracking() || !buffer.contiguous()) return false;
  UnexpectedMessage* const message = find_unexpected(context, source, tag);
  if (message == nullptr || !message->is_whole() || message->terms.bytes > buffer.bytes() ||
      on_gpu(buffer)) {
    return false;
  }
  context.queues().unexpected.remove(*message);
  outcome = {message->header.source, message->header.tag, message->terms.bytes};
  copy_bytes(buffer.first_byte(), message->data(), outcome.bytes);
  message->destroy();
  count_pass();
  return true;
}

[[gnu::noinline]] Status receive_with_request(Context& context, Buffer buffer, int source,
                                              int tag) {
  if (Status outcome; receive_early_message(context, buffer, source, tag, outcome)) return outcome;
  Request& request = start_receive(context, buffer, source, tag);
  request.cancellable = false;
  wait(request);
  const Status outcome = request.status;
  request.release();
  return outcome;
}

[[gnu::always_inline]] inline Status receive_on_host(Context& context, const Buffer& buffer,
                                                     int source, int tag) {
  Status outcome;
  if (!receive_directly(context, buffer, source, tag, outcome, [](const Header&) {})) [[unlikely]] {
    return receive_with_request(context, buffer, source, tag);
  }
  count_pass();
  return outcome;
}

[[gnu::noinline]] Status receive_anywhere(Context& context, Buffer buffer, int source, int tag) {
  return on_gpu(buffer) ? receive_with_request(context, buffer, source, tag)
                        : receive_on_host(context, buffer, source, tag);
}

// The record is prepared while the message is still on its way.
[[gnu::noinline, gnu::flatten]] Status receive_and_report(Context& context, Buffer buffer,
                                                          int source, int tag) {
  report_put_off_receive();
  const Vc* const sender = source != MPI_ANY_SOURCE ? context.known_peer(source) : nullptr;
  if (sender == nullptr) return receive_with_request(context, buffer, source, tag);
  Transfer& transfer = put_off.transfer;
  transfer = {.context = &context,
              .rank = source,
              .transport = Transport::fastbox,
              .activity = activity_for(tag),
              .destination_memory = memory_kind_of(buffer),
              .weight = next_sample_weight()};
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
  Status outcome;
  if (!receive_directly(context, buffer, source, tag, outcome, on_match)) {
    return receive_with_request(context, buffer, source, tag);
  }
  transfer.bytes = outcome.bytes;
  if (timed) {
    transfer.ended = now();
    report_transfer(transfer);
  } else {
    context.retain();
    put_off.waiting = true;
  }
  count_pass();
  return outcome;
}

void post(Request& request, int source, int tag) {
  request.stage = Request::Stage::posted;
  request.packet.source = source;
  request.packet.tag = tag;
  request.context->queues().posted.add(request);
}

// Whether a receive has nothing to do but to be posted.
bool is_plain_receive(const Context& context, const Buffer& buffer, int source) noexcept {
  const Vc* const peer = source != MPI_ANY_SOURCE ? context.known_peer(source) : nullptr;
  return peer != nullptr && peer->path <= Path::segment && is_surely_host_run(buffer) &&
         context.queues().unexpected.empty() && engine().failed_peers == 0 && !tracking();
}

[[gnu::noinline]] void begin_or_give_back(Request& request, Buffer buffer, int source, int tag) {
  engine().requests.give_back_on_failure(request,
                                         [&] { begin_receive(request, buffer, source, tag); });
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
  MatchQueues& mailbox = context.queues();
  Vc* const peer = source != MPI_ANY_SOURCE ? &context.peer(source) : nullptr;
  request.payload.open(buffer, on_gpu(buffer));
  if (tracking()) [[unlikely]] {
    begin_receive_record(request, buffer, tag);
  }
  expect_from(request, peer);
  if (UnexpectedMessage* const message = find_unexpected(context, source, tag)) {
    mailbox.unexpected.remove(*message);
    return receive_arrival(request, *message);
  }
  if (engine().failed_peers != 0) [[unlikely]] {
    if (Vc* const dead = failed_source(context, source)) return complete_as_failed(request, *dead);
  }
  if (peer != nullptr && peer->path > Path::segment) request.peer = peer;
  request.cancellable = tag >= MPI_ANY_TAG;
  post(request, source, tag);
}

Request& start_receive(Context& context, const Buffer& buffer, int source, int tag) {
  Request& request = engine().requests.take(&context);
  if (is_plain_receive(context, buffer, source)) [[likely]] {
    request.payload.open(buffer, /*on_gpu=*/false);
    post(request, source, tag);
  } else {
    begin_or_give_back(request, buffer, source, tag);
  }
  return request;
}

}  // namespace tern::ch3
