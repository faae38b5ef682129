#include "mpid/ch3/census.hpp"

#include "mpid/ch3/engine.hpp"

namespace tern::ch3 {
namespace {

constexpr std::int64_t kAllMailboxes = -1;

void count(Unseen& unseen, std::int64_t mailbox, const Header& header, Bytes payload) noexcept {
  const Packet packet = packet_of(header);
  const bool envelope = packet == kEager || packet == kEagerStart || packet == kAnnounce;
  if (mailbox != kAllMailboxes && (!envelope || header.target != mailbox)) return;
  unseen.messages += envelope ? 1 : 0;
  if (carries_data(header) || mailbox == kAllMailboxes) unseen.bytes += std::ssize(payload);
}

// `source` is a ring or a queue.
template <class Source>
void add_waiting(Unseen& total, Census& census, std::int64_t mailbox, const Source& source) {
  if (census.from != source.position() || census.mailbox != mailbox) {
    census = {source.position(), source.position(), mailbox, {}};
  }
  census.to = source.look_ahead(census.to, [&](const Header& header, Bytes payload) {
    count(census.found, mailbox, header, payload);
  });
  total.messages += census.found.messages;
  total.bytes += census.found.bytes;
}

}  // namespace

Unseen unseen_in_shared_memory(const Context* context) noexcept {
  Engine& all = engine();
  const std::int64_t mailbox = context != nullptr ? context->mailbox_id() : kAllMailboxes;
  Unseen total;
  add_waiting(total, all.queue_census, mailbox, all.queue);
  all.inlets.for_each([&](Peer& sender) {
    add_waiting(total, sender.census, mailbox, sender.inlet.ring);
    if (const std::uint32_t word = sender.baton.peek_anywhere()) {
      count(total, mailbox, sender.baton.header(word), sender.baton.payload(word));
    }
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
