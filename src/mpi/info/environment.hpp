// MPI_INFO_ENV, which says how this process was started.
#pragma once

#include "comm/info.hpp"

namespace tern::mpi {

// Made at the first call, and kept until exit. Initialisation adds what only it knows.
Info& environment_info();

}  // namespace tern::mpi
