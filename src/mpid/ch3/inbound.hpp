// Handling packets as they come in. Handlers never block and never call the user's code.
// Every length and index in a packet is checked, and a peer that breaks the protocol is failed.
#pragma once

#include "mpid/ch3/mailbox.hpp"

namespace tern::ch3 {

// Whether a message's first header names a rank of that communicator. Nothing else vouches for it.
inline bool is_possible_source(const Context& context, const Header& message) noexcept {
  return static_cast<unsigned>(message.source) < static_cast<unsigned>(context.peer_count());
}

// Fail the sender of a malformed packet, or of an unexpected message with an impossible source.
[[gnu::cold]] void reject(Vc& sender) noexcept;
[[gnu::cold]] void reject(MatchQueues& mailbox, UnexpectedMessage& message) noexcept;

// A mailbox receives before it knows its communicator's size, so a source is checked only now.
[[gnu::always_inline]] inline UnexpectedMessage* find_unexpected(Context& context, int source,
                                                                 int tag) noexcept {
  for (;;) {
    UnexpectedMessage* const message = context.queues().unexpected.find(source, tag);
    if (message == nullptr || source != MPI_ANY_SOURCE) return message;
    if (is_possible_source(context, message->header)) return message;
    reject(context.queues(), *message);
  }
}

// Says whether the packet ended a long message, or the last receive of its mailbox.
bool handle_packet(Vc& sender, const Header& header, Bytes payload) noexcept;

// Where a netmod may put a payload that has yet to arrive, or null. If not null, it calls
// finish_placed_packet in place of handle_packet.
std::byte* place_packet(Vc& sender, const Header& header, std::size_t length) noexcept;
void finish_placed_packet(Vc& sender, const Header& header, std::size_t length) noexcept;

// Gives a receive a message that came before it, and has been taken off its queue.
void receive_arrival(Request& receive, UnexpectedMessage& message) noexcept;

// No more of that message's data will come. Serves the receive that has claimed it, if any.
void end_arrival(UnexpectedMessage& message) noexcept;

// Forgets the eager message that a failed peer had partly sent.
void abandon_arriving(Vc& sender) noexcept;

}  // namespace tern::ch3
