// Whether a message fits a receive, and what the receive's status then says. Every path asks here.
#pragma once

#include "mpid/ch3/core/records.hpp"

namespace tern::ch3 {

inline bool tag_matches(int wanted, int tag) noexcept {
  if (wanted == tag) [[likely]] {
    return true;
  }
  return wanted == MPI_ANY_TAG ? tag >= 0 : is_signed_tag(wanted) && is_signed_tag(tag);
}

// The same for all tags that match each other.
inline int tag_key(int tag) noexcept { return is_signed_tag(tag) ? signed_tag(0) : tag; }

inline bool matches(int source, int tag, const Header& message) noexcept {
  return (source == message.source || source == MPI_ANY_SOURCE) && tag_matches(tag, message.tag);
}

// Whether a message's first header names a rank of that communicator. Nothing else vouches for it.
inline bool is_possible_source(const Context& context, const Header& message) noexcept {
  return static_cast<unsigned>(message.source) < static_cast<unsigned>(context.peer_count());
}

// For a record that is still in its ring, and whose `kind` is not in its header: whether it is a
// whole message for that context id, which a receive can take with nothing left to check.
[[gnu::always_inline]] inline bool fits_in_ring(const Context& context, ContextId id, int source,
                                                int tag, std::uint32_t kind,
                                                const Header& message) noexcept {
  if (source != message.source) [[unlikely]] {
    if (source != MPI_ANY_SOURCE || !is_possible_source(context, message)) return false;
  }
  return is_whole_message(kind) && message.target == id && tag_matches(tag, message.tag);
}

[[gnu::cold]] int truncation(const Header& message, std::size_t bytes, std::size_t room) noexcept;
[[gnu::cold]] void disown(Status& status) noexcept;

inline void set_status(Request& receive, const Header& message, std::size_t bytes) noexcept {
  const std::size_t room = receive.payload.remaining();
  receive.status.source = message.source;
  receive.status.tag = message.tag;
  receive.status.bytes = std::min(bytes, room);
  if (bytes > room) [[unlikely]] {
    receive.status.error = truncation(message, bytes, room);
  }
}

// For a posted receive, and a message whose first packet is being handled.
inline void note_match(Request& receive, const Vc& sender, const Header& message,
                       std::size_t bytes) noexcept {
  set_status(receive, message, bytes);
  if (!is_possible_source(*receive.context, message)) disown(receive.status);
  if (receive.tracked()) [[unlikely]] {
    record_match(receive, sender, message, inward_transport(sender, message));
  }
}

}  // namespace tern::ch3
