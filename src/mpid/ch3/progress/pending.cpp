#include "mpid/ch3/progress/pending.hpp"

#include "mpid/ch3/progress/poll.hpp"

namespace tern::ch3 {

namespace {

constexpr std::int64_t kAllContexts = -1;

struct PendingTotal {
  void count(Pending& pending, const Header& header, Bytes payload) const noexcept {
    const Packet packet = packet_of(header);
    const bool envelope = packet == kEager || packet == kEagerStart || packet == kRts;
    // The later fragments of an eager message keep its context id.
    const bool addressed = envelope || packet == kEagerMore;
    if (context != kAllContexts && (!addressed || header.target != context)) return;
    pending.messages += envelope ? 1 : 0;
    if (carries_data(header) || context == kAllContexts) pending.bytes += std::ssize(payload);
  }

  // `source` is a ring or a queue.
  template <class Source>
  void add_waiting(PendingCount& last, const Source& source) {
    constexpr bool kIsQueue = std::is_same_v<Source, nemesis::Queue>;
    if (last.from != source.position() || last.context != context) {
      last = {source.position(), source.position(), context, {}};
      if constexpr (kIsQueue) vci.pending_ring_notices.clear();
    }
    last.to = source.look_ahead(last.to, [&](const Header& header, Bytes payload) {
      const bool is_notice = kIsQueue && header.kind == nemesis::kRingNotice;
      is_notice ? vci.pending_ring_notices.push_back(header) : count(last.found, header, payload);
    });
    total += last.found;
  }

  void add_fastbox(Vc& sender, const nemesis::RingReader& ring) {
    const nemesis::ReplySlot& slot = sender.reply_slot;
    add_waiting(sender.pending, ring);
    if (const std::uint32_t word = slot.peek_anywhere()) {
      count(total, slot.header(word), slot.payload(word));
    }
  }

  Vci& vci;
  std::int64_t context;
  Pending total{};
};

}  // namespace

Pending pending_in_shared_memory(Vci& vci, const Context* context) noexcept {
  PendingTotal sum{vci, context != nullptr ? context->context_id() : kAllContexts};
  sum.add_waiting(vci.queue_pending, vci.queue);
  for (const Header& notice : vci.pending_ring_notices) {
    const nemesis::RingReader ring = vci.rings.ring_after(notice);
    if (ring.attached()) sum.add_fastbox(vc_in_segment(vci, notice.source), ring);
  }
  vci.receivers.for_each([&](Vc& sender) { sum.add_fastbox(sender, sender.shm_receiver.ring); });
  // The next pass then sees all of it, even from a sender that had gone quiet.
  if (sum.total.messages + sum.total.bytes != 0) vci.receivers.sweep();
  return sum.total;
}

bool netmod_is_due(Vci& vci) noexcept {
  if (vci.netmods.entries().empty()) return false;
  bool connected = false;
  for (const auto& entry : vci.netmods.entries()) {
    if (entry.next_poll <= vci.netmods.passes() + 1) return true;
    connected |= entry.activity != netmod::Activity::idle;
  }
  // The cheaper clock will do while only a first contact could be waiting.
  const Nanoseconds time = connected ? now() : coarse_now();
  return time - vci.last_socket_poll >= vci.device.tuning.test_poll_interval;
}

}  // namespace tern::ch3
