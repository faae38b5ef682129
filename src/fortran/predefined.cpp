// The predefined callbacks of mpif.h and the mpi module.
#include <mpi.h>

#include "fortran/alias.hpp"

extern "C" {

void duplicate_address(int* /*object*/, int* /*keyval*/, MPI_Aint* /*state*/, const MPI_Aint* in,
                       MPI_Aint* out, int* flag, int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void duplicate_integer(int* /*object*/, int* /*keyval*/, int* /*state*/, const int* in, int* out,
                       int* flag, int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void copy_nothing(int* /*object*/, int* /*keyval*/, void* /*state*/, void* /*in*/, void* /*out*/,
                  int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}

void delete_nothing(int* /*object*/, int* /*keyval*/, void* /*value*/, void* /*state*/,
                    int* ierror) {
  *ierror = MPI_SUCCESS;
}

// Only its address has a meaning.
void convert_nothing(void* /*user*/, int* /*type*/, int* /*count*/, void* /*file*/,
                     MPI_Offset* /*position*/, MPI_Aint* /*state*/, int* ierror) {
  *ierror = MPI_ERR_CONVERSION;
}
}

#define TERN_SPELLINGS(lower, upper, target) \
  TERN_ALIAS_TEXT(lower, target);            \
  TERN_ALIAS_TEXT(lower "_", target);        \
  TERN_ALIAS_TEXT(lower "__", target);       \
  TERN_ALIAS_TEXT(upper, target)
#define TERN_CALLBACK(lower, upper, target)              \
  TERN_SPELLINGS("mpi_" #lower, "MPI_" #upper, #target); \
  TERN_SPELLINGS("pmpi_" #lower, "PMPI_" #upper, #target)

TERN_CALLBACK(dup_fn, DUP_FN, duplicate_integer);
TERN_CALLBACK(comm_dup_fn, COMM_DUP_FN, duplicate_address);
TERN_CALLBACK(type_dup_fn, TYPE_DUP_FN, duplicate_address);
TERN_CALLBACK(win_dup_fn, WIN_DUP_FN, duplicate_address);
TERN_CALLBACK(null_copy_fn, NULL_COPY_FN, copy_nothing);
TERN_CALLBACK(comm_null_copy_fn, COMM_NULL_COPY_FN, copy_nothing);
TERN_CALLBACK(type_null_copy_fn, TYPE_NULL_COPY_FN, copy_nothing);
TERN_CALLBACK(win_null_copy_fn, WIN_NULL_COPY_FN, copy_nothing);
TERN_CALLBACK(null_delete_fn, NULL_DELETE_FN, delete_nothing);
TERN_CALLBACK(comm_null_delete_fn, COMM_NULL_DELETE_FN, delete_nothing);
TERN_CALLBACK(type_null_delete_fn, TYPE_NULL_DELETE_FN, delete_nothing);
TERN_CALLBACK(win_null_delete_fn, WIN_NULL_DELETE_FN, delete_nothing);
TERN_CALLBACK(conversion_fn_null, CONVERSION_FN_NULL, convert_nothing);
