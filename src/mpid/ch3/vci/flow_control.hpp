// The budget for unexpected data, and how senders are held to it.
//
// A sender may send only as much eager data as it has credits for, each message with a charge for
// its envelope. It asks for more while it still has some, so a stream does not stall. A receiver
// that is over its budget refuses, and the sends that are then waiting go by rendezvous: they leave
// only an RTS there, and a later receive can still match them. If it then cannot go on without them
// (progress/deadlock.hpp), its budget grows or they fail (protocol/held.hpp). The receiver keeps no
// account of its grants, so either side may forget the other at any time.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::ch3 {

// Whether this process is over its budget and holds messages from that sender. One whose messages
// are all being received is not made to suffer for the others.
bool overfills_budget(const Vc& sender) noexcept;
// How much more eager data it may send.
CreditGrant grant_for(Vc& sender) noexcept;
void handle_grant(Vc& receiver, CreditGrant grant) noexcept;
// Makes a rendezvous of an eager send that has not left.
void turn_into_rts(Request& send) noexcept;

// Raises the limit to a multiple of the charge, unless the user's setting or a lack of memory
// forbids it. Without `to_the_brim`, it leaves the program as much memory as the messages take.
bool grow_budget(Account& account, int ranks_on_host, int factor, bool to_the_brim);

}  // namespace tern::ch3
