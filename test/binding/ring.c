/* A small program for any MPI, in C or C++. It uses what an ABI fixes: handles, the status, special
 * addresses, exported data and a predefined callback. Rank 0 names the library that ran it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "wrong: %s\n", what);
  exit(1);
}

static void check_weights_and_attributes(int previous, int next) {
  MPI_Comm ring;
  MPI_Comm copy;
  int degree = 0;
  int flag = 1;
  int keyval = 0;
  void* value = NULL;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, MPI_UNWEIGHTED, 1, &next,
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
  MPI_Dist_graph_neighbors_count(ring, &degree, &degree, &flag);
  require(!flag, "MPI_UNWEIGHTED");

  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
  MPI_Comm_set_attr(ring, keyval, &degree);
  MPI_Comm_dup(ring, &copy);
  MPI_Comm_get_attr(copy, keyval, &value, &flag);
  require(flag && value == &degree, "MPI_COMM_DUP_FN");
  MPI_Comm_free(&copy);
  MPI_Comm_free(&ring);
  MPI_Comm_free_keyval(&keyval);
}

int main(int argc, char** argv) {
  static char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int rank = 0;
  int size = 0;
  int previous = 0;
  int received = -1;
  int count = 0;
  MPI_Status status;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  previous = (rank + size - 1) % size;

  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 7, &received, 1, MPI_INT, MPI_ANY_SOURCE,
               MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  require(received == previous && status.MPI_SOURCE == previous && status.MPI_TAG == 7, "status");
  MPI_Get_count(&status, MPI_INT, &count);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  check_weights_and_attributes(previous, (rank + 1) % size);

  MPI_Get_library_version(library, &received);
  if (rank == 0) {
    printf("%s passed %d round %d ranks\n", strstr(library, "Tern") ? "Tern" : "Other", count,
           size);
  }
  return MPI_Finalize();
}
