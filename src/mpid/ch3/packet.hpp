// The packets of the channel device, the same over shared memory and every netmod.
#pragma once

#include "mpid/nemesis/record.hpp"

namespace tern::ch3 {

using nemesis::Bytes;
using nemesis::Header;

// Kinds, each with what its header holds and what its payload is.
enum Packet : std::uint32_t {
  kEager,       // mailbox, source, tag; the whole message
  kEagerStart,  // mailbox, source, tag; Terms. kEagerMore packets follow, with nothing between.
  kEagerMore,   // nothing; the next bytes
  kAnnounce,    // mailbox, source, tag; Terms. Starts a rendezvous.
  kClear,       // the send's request; Terms. Asks for the data.
  kData,        // the receive's request; the next bytes
  kTaken,       // the send's request; Terms. The receiver needs no data sent.
  kCancel,      // mailbox; Terms naming the send's request
  kCancelled,   // the send's request; Terms
};

// In shared memory a longer message is cut into fragments, so that the receiver copies one out
// while the sender copies the next in. Shorter fragments cost more than they overlap.
constexpr std::size_t kShortestFragment = 4096;

struct Terms {
  std::uint64_t bytes = 0;       // the message's length, or how much of it the receiver wants
  std::uint64_t address = 0;     // of a contiguous message in the sender, for cross-memory attach
  std::uint32_t request = 0;     // the request of the side that sends these terms
  std::uint32_t contiguous = 0;  // the receiver can take data of any length straight into place
};

}  // namespace tern::ch3
