// The end of a communicator's life, which MPI_Comm_free and MPI_Comm_disconnect share.
#pragma once

#include "comm/comm.hpp"

namespace tern::mpi {

// Does all that must come before the user's handle is given up: refuses a predefined
// communicator, deletes the attributes and detaches the send buffer. If it throws, the handle
// stays valid.
void retire(Comm& comm);

}  // namespace tern::mpi
