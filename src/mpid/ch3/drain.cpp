#include "mpid/ch3/drain.hpp"

#include "mpid/ch3/burst.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/inbound.hpp"
#include "mpid/ch3/outbound.hpp"

namespace tern::ch3 {
namespace {

// One busy sender must not keep a pass from the others.
constexpr int kRecordsPerPass = 64;

void drain_inlet(Vc& sender) noexcept {
  if (receive_burst(sender)) return;
  nemesis::ShmReceiver& inlet = sender.shm_receiver;
  for (int records = 0; records < kRecordsPerPass; ++records) {
    const nemesis::ShmReceiver::Next next = inlet.peek();
    if (!next) return;
    const nemesis::RingReader::Record record = inlet.open(next);
    if (!inlet.plausible(record)) [[unlikely]] {
      reject(sender);
      return inlet.consume(next, {});
    }
    if (records != 0) inlet.ring.prefetch(record.payload.size());
    const bool sated = handle_packet(sender, record.header, record.payload);
    inlet.consume(next, record);
    if (record.header.kind == kData) take_turn(sender);
    // The next line may be in the sender's cache, and the caller can return without it.
    if (sated || (next.in_slot && receive_burst(sender))) return;
  }
}

void adopt_ring(Vc& sender, std::uint32_t index) noexcept {
  Engine& all = engine();
  nemesis::prefault(all.channel.ring(all.segment.own_rank(), index));
  const Fastbox promoted = promoted_fastbox(sender, index);
  sender.baton = promoted.baton;
  sender.shm_receiver = {promoted.ring,
                         {all.segment, all.doorbell, sender.host_rank},
                         &sender.baton,
                         &sender.outlet.copy_buffers};
  all.inlets.add(sender);
}

[[gnu::noinline]] void drain_queue() noexcept {
  Engine& all = engine();
  for (int records = 0; records < kRecordsPerPass; ++records) {
    nemesis::QueueRecord* const record = all.queue.peek();
    if (record == nullptr) return;
    Vc& sender = peer_in_segment(static_cast<int>(record->sender));
    if (record->header.kind == nemesis::kPromotion) {
      adopt_ring(sender, record->header.target);
    } else {
      handle_packet(sender, record->header, {record->payload(), record->length});
    }
    all.queue.consume(*record,
                      [&](int rank) { nemesis::Waker(all.segment, all.doorbell, rank).notify(); });
  }
}

}  // namespace

bool poll_shared_memory() noexcept {
  const HandlingPackets handling;
  const bool queued = engine().queue.peek() != nullptr;
  if (queued) drain_queue();
  return engine().inlets.poll(drain_inlet) || queued;
}

void take_waiting_message(Vc& peer) noexcept {
  if (engine().handling_packets() || !peer.shm_receiver.has_waiting()) return;
  const HandlingPackets handling;
  drain_inlet(peer);
}

void drain_inlet_fully(Vc& peer) noexcept {
  const HandlingPackets handling;
  while (!peer.failed() && peer.shm_receiver.has_waiting()) {
    drain_inlet(peer);
  }
}

Vc& peer_in_segment(int host_rank) noexcept {
  return engine().own_job->peer(engine().placement.ranks_on_own_host()[host_rank]);
}

Fastbox promoted_fastbox(const Vc& sender, std::uint32_t index) noexcept {
  const nemesis::Segment& segment = engine().segment;
  const nemesis::RingReader ring(engine().channel.ring(segment.own_rank(), index).data(),
                                 engine().channel.ring_capacity());
  // The baton lies in the ring from the lower rank.
  const bool from_lower = sender.host_rank < segment.own_rank();
  return {ring, from_lower ? nemesis::ReplySlot(ring.reply_lines(), false) : sender.baton};
}

}  // namespace tern::ch3
