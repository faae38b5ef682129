// The predefined communicators of the world model.
#pragma once

#include "comm/comm.hpp"

namespace tern::mpi {

// Makes MPI_COMM_WORLD and MPI_COMM_SELF, with no communication. The device must have started.
void create_world();
// For the start of MPI_Finalize, while MPI still works: deletes the attributes of MPI_COMM_SELF
// and then of MPI_COMM_WORLD, last set first, and detaches their send buffers.
void destroy_world();
// Frees both communicators.
void release_world();

// Only between create_world and release_world.
Comm& world();
Comm& self_comm();

}  // namespace tern::mpi
