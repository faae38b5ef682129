// How a partitioned send finds its receive. The receive makes a context for the pair alone, and
// sends its id in an invitation. The nth send initialised for a rank and tag takes the nth
// invitation from that rank with that tag, even if either request has been freed meanwhile.
#pragma once

#include <memory>
#include <optional>

#include "comm/comm.hpp"
#include "mpid/ch3/core/task.hpp"

namespace tern::mpi {

// A send's place in the order.
struct Place {
  std::optional<ch3::ContextId> context;  // the receive's, once its invitation has been read
  int error = MPI_SUCCESS;                // why it could not be
  bool awaited = false;
  ch3::Event settled;  // by either
};
using Claim = std::shared_ptr<Place>;

// Neither waits for the other process.
void invite(Comm& comm, int source, int tag, ch3::ContextId context);
Claim claim_invitation(Comm& comm, int destination, int tag);

// Says whether the claim's invitation has come, and throws if the destination has died. Otherwise
// the caller must last until the claim is settled, and then ask again.
bool collect_invitation(Comm& comm, int destination, const Claim& claim);

}  // namespace tern::mpi
