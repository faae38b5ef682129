#include "mpid/ch3/records.hpp"

namespace tern::ch3 {
namespace {

constexpr std::size_t kLongestSampled = 4096;
// What the latest sample took. It stands for an untimed request, if the user asks about that.
Nanoseconds sampled_time = 0;

Transfer& begin_record(Request& request, int tag) noexcept {
  request.duties |= Request::kTracked;
  return request.transfer = {.context = request.context, .tag = tag, .activity = activity_for(tag)};
}

// A short eager transfer within the node is over at once, so a sample can stand for it.
bool is_brief(const Transfer& transfer) noexcept {
  return transfer.bytes <= kLongestSampled && transfer.transport != Transport::netmod;
}

void start_clock(Transfer& transfer, const Header& message) noexcept {
  const bool brief = packet_of(message) == kEager && is_brief(transfer);
  transfer.weight = brief && !every_request_timed && sampled_time != 0 ? next_sample_weight() : 1;
  if (transfer.weight == 0) return;
  transfer.started = now();
  if (transfer.posted == 0) transfer.posted = transfer.started;
}

const char* name_of(const nemesis::PollList::Entry* netmod) noexcept {
  return netmod != nullptr ? netmod->name.c_str() : nullptr;
}

}  // namespace

void begin_send_record(Request& send, const Buffer& buffer, int destination) noexcept {
  Transfer& transfer = begin_record(send, send.packet.tag);
  const Peer& peer = *send.peer;
  name_peer(transfer, peer);
  transfer.rank = destination;
  transfer.sent = true;
  transfer.source_memory = memory_kind_of(buffer.first_byte());
  transfer.bytes = buffer.bytes();
  // In shared memory, the step that sends one record or takes the data says otherwise.
  transfer.transport = transport_of(peer);
  start_clock(transfer, send.packet);
}

void record_hold(Request& send) noexcept {
  Transfer& transfer = send.transfer;
  if (std::exchange(transfer.weight, 1) == 0) transfer.posted = transfer.started = now();
}

void begin_receive_record(Request& receive, const Buffer& buffer, int tag) noexcept {
  begin_record(receive, tag).destination_memory = memory_kind_of(buffer.first_byte());
  if (all_times_wanted()) receive.transfer.posted = now();
}

void record_match(Request& receive, const Peer& sender, const Header& message,
                  Transport transport) noexcept {
  Transfer& transfer = receive.transfer;
  name_peer(transfer, sender);
  transfer.rank = message.source;
  transfer.tag = message.tag;
  transfer.transport = transport;
  transfer.protocol = packet_of(message) == kAnnounce ? Protocol::rendezvous : Protocol::eager;
  transfer.source_memory = memory_of(message);
  transfer.netmod = transport == Transport::netmod ? name_of(sender.heard_through) : nullptr;
  transfer.bytes = receive.outcome.bytes;
  start_clock(transfer, message);
}

void end_record(Request& request) noexcept {
  if (request.outcome.cancelled || request.outcome.error != MPI_SUCCESS) return;
  Transfer& transfer = request.transfer;
  if (transfer.sent && transfer.transport == Transport::netmod) {
    transfer.netmod = name_of(request.peer->netmod);
  }
  transfer.ended = transfer.weight != 0 ? now() : transfer.started + sampled_time;
  if (transfer.weight > 1 ||
      (sampled_time == 0 && transfer.protocol == Protocol::eager && is_brief(transfer))) {
    sampled_time = transfer.ended - transfer.started;
  }
  request.outcome.recorded = true;
  report_transfer(transfer);
}

}  // namespace tern::ch3
