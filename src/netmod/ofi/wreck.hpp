// What is left of a round that failed while the provider was using the host's memory.
//
// libfabric cannot cancel a transfer that has begun, and a partition may heal. So the host hears
// nothing that would let it reuse that memory until the provider gives the operations back, or else
// until their endpoint has been closed, which is the one thing that the manual says discards them.
// The other connections first move to a new endpoint, by ending their rounds in good order.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "netmod/ofi/fabric.hpp"
#include "util/clock.hpp"

namespace tern::netmod::ofi {

struct Wreck {
  // Enough for the provider to read what a killed peer had sent, and then the end of its
  // connection.
  static constexpr Nanoseconds kPatience = 100 * kMillisecond;

  ProcessName name{};
  Fabric* fabric = nullptr;  // null once it has been closed
  Nanoseconds patience_ends = now() + kPatience;
  std::vector<Operation*> operations;  // which borrow or fill that memory
  bool exposed = false;                // the peer may be reading some, of which no completion tells
  // The peer has died or given up, so whatever is read reaches nobody; and nothing is being filled.
  bool harmless = false;
  Receipts receipts;

  // If a place is being filled, the news of the failure waits too.
  Peer* peer = nullptr;  // attached
  std::string reason;
  std::unique_ptr<std::byte[]> own_place;  // if the host gave none
};

}  // namespace tern::netmod::ofi
