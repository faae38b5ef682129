// Fortran's MPI_IN_PLACE and its kin are variables, known by their addresses. Each function gives
// C's constant for one of them, from any of the three interfaces, and otherwise its argument.
#pragma once

#include <mpi.h>

namespace tern::fortran {

void* buffer_at(void* address);
MPI_Status* status_at(MPI_Status* address);
int* weights_at(int* address);
int* errcodes_at(int* address);
// Null for MPI_ARGV_NULL and MPI_ARGVS_NULL.
const char* words_at(const char* address);

}  // namespace tern::fortran
