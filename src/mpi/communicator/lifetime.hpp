// The end of a communicator's life, which MPI_Comm_free and MPI_Comm_disconnect share.
#pragma once

#include "comm/comm.hpp"

namespace tern::mpi {

// Deletes the attributes and detaches the send buffer.
void strip(Comm& comm);

// Does all that must come before the user's handle is given up: refuses a predefined
// communicator, and strips any other. If it throws, the handle stays valid.
void retire(Comm& comm);

}  // namespace tern::mpi
