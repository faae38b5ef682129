// A long message that both ends copy at once, straight from one buffer to the other. They take runs
// of it from opposite sides by its ticket, so either can finish alone, and each sees the end there.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

inline nemesis::Ticket ticket_of(const Vc& sender, nemesis::TicketId id) noexcept {
  return {sender.vci.memory.tickets(sender.host_rank), id};
}
inline nemesis::Ticket own_ticket(const Vci& vci, nemesis::TicketId id) noexcept {
  return {vci.memory.tickets(vci.device.segment.own_rank()), id};
}

// For a matched receive whose `far`, ticket and length are set. False if the sender has begun to
// stream the data.
bool begin_joint_copy(Request& receive) noexcept;
// For a send whose receiver has begun one. Its packet is the one to stream with if that fails.
void join_copy(Request& send) noexcept;
// Copies one run, and completes what is finished. Says whether it did either.
[[gnu::noinline]] bool advance_joint_copies(Vci& vci) noexcept;

// For a request that is about to fail, though the other end may live: keeps that from its buffer.
void give_up_joint_copy(Request& request) noexcept;

// For a receive that has asked a nonblocking send for a stream. If none comes, the sender is
// outside MPI, and take_from_absent_sender turns it into a joint copy.
void expect_stream(Request& receive) noexcept;
inline void note_stream(Request& receive) noexcept {
  receive.stop_awaiting_answer();
  receive.vc->vci.streams_awaited_since = 0;
  if (receive.Link<Request>::linked()) receive.Link<Request>::unlink();
}
// Says whether it did. A time of kNever has no patience.
[[gnu::noinline]] bool take_from_absent_sender(Vci& vci, Nanoseconds time) noexcept;

}  // namespace tern::ch3
