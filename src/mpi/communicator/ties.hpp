// Which other jobs this process is connected to, in the standard's sense: it shares a communicator,
// window or file with them. The launcher is told, since a job's failure ends those jobs and no
// more.
#pragma once

#include "comm/comm.hpp"

namespace tern::mpi {

// Connects this process to the other jobs of a communicator, for as long as its `ties` last.
void tie(Comm& comm);

}  // namespace tern::mpi
