// What the entry points of MPI_T need. They return their errors, and call no error handler.
#pragma once

#include <exception>

namespace tern::mpi {

// Throws unless MPI_T_init_thread has been called more often than MPI_T_finalize.
void check_tools_ready();

// The MPI_T_ERR_ code that stands for it.
int tool_error(const std::exception& error) noexcept;

}  // namespace tern::mpi
