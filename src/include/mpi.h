/* Tern MPI: the C interface of MPI 4.1, with MPICH's ABI. */
#ifndef MPI_INCLUDED
#define MPI_INCLUDED

#include <tern/mpi_defs.h>
#include <tern/mpi_functions.h>

/* MPICH's own macros are left undefined: they make programs call its extensions. */
#define TERN_MPI 1

/* Conveniences of MPICH's header that portable programs have come to use */
#define MPI_AINT_FMT_DEC_SPEC "%ld"
#define MPI_AINT_FMT_HEX_SPEC "%lx"
#define MPIO_USES_MPI_REQUEST
#define MPIO_Request MPI_Request
#define MPIO_Test MPI_Test
#define MPIO_Wait MPI_Wait

#endif
