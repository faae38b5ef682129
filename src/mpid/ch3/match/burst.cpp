#include "mpid/ch3/match/burst.hpp"

namespace tern::ch3 {

using nemesis::RingReader;

bool receive_burst(const ContextTable& contexts, int channel, Vc& sender) noexcept {
  RingReader ring = sender.shm_receiver.ring;  // a copy, which stores to payloads cannot alias
  std::uint32_t word = ring.peek();
  if (word == 0 || sender.failed() || sender.mid_message()) return false;
  // Another packet's target is no context id, and queues without receives may not know their
  // channel.
  if (!is_whole_message(RingReader::kind_in(word))) return false;
  const ContextId target = ring.short_header()->target;
  MatchQueues* const queues = contexts.find(target, channel);
  if (queues == nullptr || queues->posted.empty()) return false;

  bool freed_space = false;
  std::int64_t taken = 0;
  queues->posted.take_from_front([&](Request& receive) {
    if (taken != 0) word = ring.peek();
    const std::size_t length = RingReader::short_length(word);
    if (word == 0 || length > RingReader::kShortPayload) return false;
    if (sender.reply_slot.peek(ring.position()) != 0) return false;
    const Header& message = *ring.short_header();
    if (!fits_in_ring(*receive.context, target, receive.packet.source, receive.packet.tag,
                      RingReader::kind_in(word), message) ||
        !receive.is_plain() || length > receive.payload.remaining()) {
      return false;
    }
    if (taken++ != 0) ring.prefetch(length);
    receive.status.source = message.source;
    receive.status.tag = message.tag;
    receive.status.bytes = length;
    receive.finish_plainly();
    copy_bytes(receive.payload.next_byte(), reinterpret_cast<const std::byte*>(&message + 1),
               length);
    freed_space |= ring.consume(length);
    return true;
  });
  if (taken == 0) return false;
  sender.shm_receiver.ring = ring;
  sender.shm_receiver.spoke = true;
  if (freed_space) sender.shm_receiver.sender.notify();
  return word == 0 || queues->posted.empty();
}

}  // namespace tern::ch3
