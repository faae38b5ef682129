/* The C half of mixed.f90. */
#include <malloc.h>
#include <mpi.h>

// NOLINTBEGIN(readability-identifier-naming): gfortran adds the underscores.
static int calls;

static void* attribute(const int* comm, const int* key) {
  void* value = 0;
  int flag = 0;
  MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &value, &flag);
  return value;
}

int c_makes_key_(void) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, 0);
  return key;
}

MPI_Aint c_sets_(const int* key) {
  MPI_Comm_set_attr(MPI_COMM_SELF, *key, &calls);
  return (MPI_Aint)&calls;
}

MPI_Aint c_reads_pointer_(const int* comm, const int* key) {
  return (MPI_Aint)attribute(comm, key);
}
MPI_Aint c_reads_address_(const int* comm, const int* key) {
  return *(MPI_Aint*)attribute(comm, key);
}
int c_reads_int_(const int* comm, const int* key) { return *(int*)attribute(comm, key); }

int c_heap_in_use_(void) { return (int)mallinfo2().uordblks; }

void c_runs_and_frees_(const MPI_Fint* handle) {
  MPI_Request request = MPI_Request_f2c(*handle);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  MPI_Request_free(&request);
}

int c_knows_ignore_(const MPI_Fint* one, const MPI_Fint* many) {
  return one == MPI_F_STATUS_IGNORE && many == MPI_F_STATUSES_IGNORE;
}

/* Since it was last asked. */
int c_calls_seen_(void) {
  const int seen = calls;
  calls = 0;
  return seen;
}

int MPI_Barrier(MPI_Comm comm) {
  ++calls;
  return PMPI_Barrier(comm);
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  ++calls;
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

void pmpi_bcast_(void* buffer, int* count, int* datatype, int* root, int* comm, int* ierror);

void mpi_bcast_(void* buffer, int* count, int* datatype, int* root, int* comm, int* ierror) {
  ++calls;
  pmpi_bcast_(buffer, count, datatype, root, comm, ierror);
}
// NOLINTEND(readability-identifier-naming)
