// What initialisation and finalisation need of dynamic processes.
#pragma once

namespace tern::mpi {

// In a spawned job, makes the intercommunicator that MPI_Comm_get_parent gives. Collective over
// MPI_COMM_WORLD, which must exist. Does nothing in any other job.
void connect_to_parent();

// Closes this process's ports, withdraws the names that it published, and drops the parent.
void close_dynamic();

}  // namespace tern::mpi
