// Spreading one communicator's messages over the channels, by tag (comm/comm.hpp).
#pragma once

#include "comm/comm.hpp"

namespace tern::mpi {

// Collective, for a new communicator whose hints have been applied. It gets lanes if it has a
// channel of its own and every member asserts that it will not use MPI_ANY_TAG.
void open_lanes(Comm& comm);

}  // namespace tern::mpi
