// Collectives for the library's own use, such as building communicators. They mean what MPI's do,
// intercommunicators and a base of MPI_IN_PLACE included, check no arguments, and throw on failure.
//
// A Comm needs its context bound and `members` set. An intercommunicator also needs `is_low_group`
// and a `local` of its own, on which others may run blocking collectives only. A communicator gets
// shared memory only after it has run several collectives.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "coll/core/sequel.hpp"
#include "coll/core/tags.hpp"
#include "comm/comm.hpp"
#include "datatype/datatype.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern {
class Op;
}

namespace tern::coll {

// Where a buffer has a block for each rank, its count is that of ONE block, as in MPI.
void barrier(Comm& comm);
void broadcast(Comm& comm, const Buffer& buffer, int root);
void gather(Comm& comm, const Buffer& send, const Buffer& receive, int root);
void allgather(Comm& comm, const Buffer& send, const Buffer& receive);
// `send` has the count and type of `receive`.
void allreduce(Comm& comm, const void* send, const Buffer& receive, const Op& op);

// On an intracommunicator: gives `bytes` to the rank that many places further round the circle, and
// returns what the rank as far behind gave.
std::string shift(Comm& comm, std::string_view bytes, int distance);

// By messages with the given tag alone, leaving no state in the intracommunicator. Several may be
// in flight on one context if their tags differ. Every receive names its source.
void barrier_with_tag(Comm& comm, int tag);
void allgather_with_tag(Comm& comm, const Buffer& send, const Buffer& receive, int tag);

// In place, by messages with kFinalizeTag. No rank leaves it before all have come.
void final_allreduce(Comm& comm, const Buffer& buffer, const Op& op);

// On an intercommunicator `receive` gets the remote group's blocks, and `receive_local`, unless
// null, the local group's, with the same count and type. It is null on all processes or on none.
ch3::Request& start_allgather(Comm& comm, const Buffer& send, const Buffer& receive,
                              std::unique_ptr<Sequel> sequel, void* receive_local = nullptr);

}  // namespace tern::coll
