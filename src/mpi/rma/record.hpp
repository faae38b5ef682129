// What tools are told of an origin's operations: records for the tracer, and what a wait is for.
#pragma once

#include "mpi/rma/action.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::rma {

// Of an access on the node, while tracking is on. The origin's record is the only one.
ch3::Transfer begin_record(const Comm& comm, const Access& access, const Memory& memory);
void end_record(ch3::Transfer transfer, ch3::Transport transport) noexcept;

void explain_serving(ch3::Explanation& why, const Comm& comm, int rank);
// A request that the origin completes once that rank has served its operation.
ch3::Request& make_request(Comm& comm, int rank);

}  // namespace tern::rma
