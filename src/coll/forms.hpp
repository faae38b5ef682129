// The three ways to carry a collective out. Each resolves the call's MPI_IN_PLACE.
//
// The caller need hold only the communicator's channel, so all that a collective writes belongs to
// the communicator. Calling a user's operation takes the library lock.
#pragma once

#include "coll/core/call.hpp"
#include "coll/core/sequel.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern::coll {

// Blocks until this process's part is done. Throws the first error, after doing what it can.
void run(Comm& comm, Call& call);
// Nonblocking. On an intercommunicator, the call is then repeated within the local group if there
// is a `receive_local`, which takes the place of its receive buffer.
ch3::Request& start(Comm& comm, Call& call, std::unique_ptr<Sequel> sequel = nullptr,
                    void* receive_local = nullptr);
// Persistent.
ch3::Request& prepare(Comm& comm, Call& call);

// Blocking, among the local group, by messages with that tag and outside the communicator's series.
// It uses the communicator's grouping only if `by_groups`, and otherwise leaves no state in it.
void run_with_tag(Comm& comm, Call call, int tag, bool by_groups = false);

}  // namespace tern::coll
