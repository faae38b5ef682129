#include "mpid/ch3/census.hpp"

#include "mpid/ch3/drain.hpp"
#include "mpid/ch3/engine.hpp"

namespace tern::ch3 {
namespace {

constexpr std::int64_t kAllMailboxes = -1;

void count(Unseen& unseen, std::int64_t mailbox, const Header& header, Bytes payload) noexcept {
  const Packet packet = packet_of(header);
  const bool envelope = packet == kEager || packet == kEagerStart || packet == kAnnounce;
  // The later fragments of an eager message keep its header's mailbox.
  const bool addressed = envelope || packet == kEagerMore;
  if (mailbox != kAllMailboxes && (!addressed || header.target != mailbox)) return;
  unseen.messages += envelope ? 1 : 0;
  if (carries_data(header) || mailbox == kAllMailboxes) unseen.bytes += std::ssize(payload);
}

// The records of promotion that the queue's census has passed. Their senders write to rings that
// are not inlets yet. Never destroyed: exit handlers may call MPI.
std::vector<Header>& promotions() {
  static auto* const records = new std::vector<Header>;
  return *records;
}

// `source` is a ring or a queue.
template <class Source>
void add_waiting(Unseen& total, PendingCount& census, std::int64_t mailbox, const Source& source) {
  constexpr bool kIsQueue = std::is_same_v<Source, nemesis::Queue>;
  if (census.from != source.position() || census.mailbox != mailbox) {
    census = {source.position(), source.position(), mailbox, {}};
    if constexpr (kIsQueue) promotions().clear();
  }
  census.to = source.look_ahead(census.to, [&](const Header& header, Bytes payload) {
    if (kIsQueue && header.kind == nemesis::kPromotion) return promotions().push_back(header);
    count(census.found, mailbox, header, payload);
  });
  total.messages += census.found.messages;
  total.bytes += census.found.bytes;
}

void add_fastbox(Unseen& total, PendingCount& census, std::int64_t mailbox,
                 const nemesis::RingReader& ring, const nemesis::ReplySlot& baton) {
  add_waiting(total, census, mailbox, ring);
  if (const std::uint32_t word = baton.peek_anywhere()) {
    count(total, mailbox, baton.header(word), baton.payload(word));
  }
}

void add_promoted(Unseen& total, std::int64_t mailbox, const Header& promotion) {
  Vc& sender = peer_in_segment(promotion.source);
  const Fastbox promoted = promoted_fastbox(sender, promotion.target);
  add_fastbox(total, sender.census, mailbox, promoted.ring, promoted.baton);
}

}  // namespace

Unseen unseen_in_shared_memory(const Context* context) noexcept {
  Engine& all = engine();
  const std::int64_t mailbox = context != nullptr ? context->context_id() : kAllMailboxes;
  Unseen total;
  add_waiting(total, all.queue_census, mailbox, all.queue);
  for (const Header& promotion : promotions()) add_promoted(total, mailbox, promotion);
  all.inlets.for_each([&](Vc& sender) {
    add_fastbox(total, sender.census, mailbox, sender.shm_receiver.ring, sender.baton);
  });
  // The next pass then sees all of it, even from a sender that had gone quiet.
  if (total.messages + total.bytes != 0) all.inlets.sweep();
  return total;
}

bool netmod_is_due() noexcept {
  Engine& all = engine();
  if (all.netmods.entries().empty()) return false;
  bool connected = false;
  for (const auto& entry : all.netmods.entries()) {
    if (entry.next_poll <= all.netmods.passes() + 1) return true;
    connected |= entry.activity != netmod::Activity::idle;
  }
  // The cheaper clock will do while only a first contact could be waiting.
  return (connected ? now() : coarse_now()) - all.last_socket_poll >= all.tuning.test_poll_interval;
}

}  // namespace tern::ch3
