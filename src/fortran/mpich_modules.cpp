// The procedures that programs import from MPICH's modules, and that Tern's modules do not have
// under the same names.
#include <mpi.h>

#include "fortran/alias.hpp"

extern "C" {

int same_handle(const int* x, const int* y) { return *x == *y ? 1 : 0; }
int different_handle(const int* x, const int* y) { return *x != *y ? 1 : 0; }

#define TERN_COMPARISONS(type, relation, target)                                  \
  TERN_ALIAS_TEXT("__mpi_constants_MOD_" type relation, target);                  \
  TERN_ALIAS_TEXT("__mpi_f08_types_MOD_mpi_" type "_f08_" relation "_f", target); \
  TERN_ALIAS_TEXT("__mpi_f08_types_MOD_mpi_" type "_f_" relation "_f08", target)
#define TERN_HANDLE(type)                       \
  TERN_COMPARISONS(#type, "eq", "same_handle"); \
  TERN_COMPARISONS(#type, "neq", "different_handle")

TERN_HANDLE(comm);
TERN_HANDLE(datatype);
TERN_HANDLE(errhandler);
TERN_HANDLE(file);
TERN_HANDLE(group);
TERN_HANDLE(info);
TERN_HANDLE(message);
TERN_HANDLE(op);
TERN_HANDLE(request);
TERN_HANDLE(session);
TERN_HANDLE(win);

// MPI_SIZEOF of the mpi module, for a scalar and for a vector.
#define TERN_SIZEOF(type, bytes)                                            \
  void size_of_##type(const void* /*x*/, int* size, int* ierror) {          \
    *size = bytes;                                                          \
    *ierror = MPI_SUCCESS;                                                  \
  }                                                                         \
  TERN_ALIAS_TEXT("__mpi_sizeofs_MOD_mpi_sizeof_" #type, "size_of_" #type); \
  TERN_ALIAS_TEXT("__mpi_sizeofs_MOD_mpi_sizeof_" #type "v", "size_of_" #type)

// MPICH 4.0's names
TERN_SIZEOF(ch, 1);
TERN_SIZEOF(cx, 8);
TERN_SIZEOF(d, 8);
TERN_SIZEOF(i, 4);
TERN_SIZEOF(l, 4);
TERN_SIZEOF(r, 4);
TERN_SIZEOF(i1, 1);
TERN_SIZEOF(i2, 2);
TERN_SIZEOF(i8, 8);
// and those that later releases add
TERN_SIZEOF(ch1, 1);
TERN_SIZEOF(cx8, 8);
TERN_SIZEOF(cx16, 16);
TERN_SIZEOF(i4, 4);
TERN_SIZEOF(l4, 4);
TERN_SIZEOF(r4, 4);
TERN_SIZEOF(r8, 8);
}
