/* Tern MPI: the C interface of MPI 4.1, with MPICH's ABI. */
#ifndef MPI_INCLUDED
#define MPI_INCLUDED

#include <tern/mpi_defs.h>
#include <tern/mpi_functions.h>

#endif
