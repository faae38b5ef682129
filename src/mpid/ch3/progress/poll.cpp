#include "mpid/ch3/progress/poll.hpp"

#include "mpid/ch3/match/burst.hpp"
#include "mpid/ch3/protocol/dispatch.hpp"
#include "mpid/ch3/protocol/failure.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

namespace {

// One busy sender must not keep a pass from the others.
constexpr int kRecordsPerPass = 64;

void drain_fastbox(Vc& sender) noexcept {
  const ContextTable& contexts = sender.vci.device.contexts;
  if (receive_burst(contexts, sender.vci.number, sender)) return;
  nemesis::ShmReceiver& in = sender.shm_receiver;
  for (int records = 0; records < kRecordsPerPass; ++records) {
    const nemesis::ShmReceiver::Next next = in.peek();
    if (!next) return;
    const nemesis::RingReader::Record record = in.open(next);
    if (!in.plausible(record)) [[unlikely]] {
      reject(sender);
      return in.consume(next, {});
    }
    if (records != 0) in.ring.prefetch(record.payload.size());
    const bool sated = handle_packet(sender, record.header, record.payload);
    in.consume(next, record);
    if (record.header.kind == kData) take_turn(sender);
    // The next line may be in the sender's cache, and the caller can return without it.
    if (sated || (next.in_slot && receive_burst(contexts, sender.vci.number, sender))) return;
  }
}

[[gnu::noinline]] void handle_ring_notice(Vci& vci, const Header& notice) noexcept {
  const auto vc_of = [&](int rank) -> Vc& { return vc_in_segment(vci, rank); };
  if (Vc* const loser = vci.rings.handle(notice, vci.receivers, vc_of)) loser->pending = {};
}

[[gnu::noinline]] void drain_queue(Vci& vci) noexcept {
  for (int records = 0; records < kRecordsPerPass; ++records) {
    nemesis::QueueRecord* const record = vci.queue.peek();
    if (record == nullptr) return;
    Vc& sender = vc_in_segment(vci, static_cast<int>(record->sender));
    if (record->header.kind == nemesis::kRingNotice) {
      handle_ring_notice(vci, record->header);
    } else {
      handle_packet(sender, record->header, {record->payload(), record->length});
    }
    vci.queue.consume(*record, [&](int rank) {
      nemesis::Waker(vci.device.segment, vci.device.doorbell, rank).notify();
    });
  }
}

}  // namespace

bool poll_shared_memory(Vci& vci) noexcept {
  const HandlingPackets handling(vci);
  const bool queued = vci.queue.peek() != nullptr;
  if (queued) drain_queue(vci);
  return vci.receivers.poll(drain_fastbox) || queued;
}

// One lap of each is enough, and keeps a busy sender from holding the caller for ever.
bool catch_up_with_shared_memory(Vci& vci) noexcept {
  const HandlingPackets handling(vci);
  const bool queued = vci.queue.peek() != nullptr;
  const std::uint64_t queue_end = vci.queue.position() + vci.queue.capacity();
  while (vci.queue.peek() != nullptr && vci.queue.position() < queue_end) drain_queue(vci);
  vci.receivers.sweep();
  const auto drain_lap = [](Vc& sender) {
    const nemesis::ShmReceiver& in = sender.shm_receiver;
    const std::uint64_t end = in.ring.position() + in.ring.capacity();
    while (in.has_waiting() && in.ring.position() < end) drain_fastbox(sender);
  };
  return vci.receivers.poll(drain_lap) || queued;
}

void take_waiting_message(Vc& sender) noexcept {
  if (sender.vci.handling_packets() || !sender.shm_receiver.has_waiting()) return;
  const HandlingPackets handling(sender.vci);
  drain_fastbox(sender);
}

void drain_fully(Vc& sender) noexcept {
  const HandlingPackets handling(sender.vci);
  while (!sender.failed() && sender.shm_receiver.has_waiting()) drain_fastbox(sender);
}

Vc& vc_in_segment(Vci& vci, int host_rank) noexcept {
  return vci.vc_of({&vci.device.jobs.own(), vci.device.placement.ranks_on_own_host()[host_rank]});
}

}  // namespace tern::ch3
