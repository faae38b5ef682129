// How a partitioned send finds its receive. The receive makes a context for the pair alone, and
// sends its id in an invitation. The nth send initialised for a rank and tag takes the nth
// invitation from that rank with that tag, even if either request has been freed meanwhile.
#pragma once

#include <memory>
#include <optional>

#include "comm/comm.hpp"

namespace tern::mpi {

// A send's place in the order, and the receive's context id once its invitation has been read.
using Claim = std::shared_ptr<std::optional<ch3::ContextId>>;

// Neither waits for the other process.
void invite(Comm& comm, int source, int tag, ch3::ContextId context);
Claim claim_invitation(Comm& comm, int destination, int tag);

// Reads the invitations that have come, as far as the claim's own, and says whether it has come.
// After a first call it must be called until it says so, or throws because the destination died.
bool collect_invitation(Comm& comm, int destination, const Claim& claim);

}  // namespace tern::mpi
