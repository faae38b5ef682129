// Says whether each rank can load from a block that its neighbour has from malloc. With "spawn",
// two spawned ranks say so instead. With "abort", it dumps core with a word in the block.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int bytes = 1 << 20;
  char* const block = malloc(bytes);
  const char* const task = argc > 1 ? argv[1] : "";
  MPI_Comm other = MPI_COMM_NULL;
  if (strcmp(task, "spawn") == 0) {
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
  } else if (strcmp(task, "abort") == 0) {
    for (int place = 0; place < bytes; ++place) ((volatile char*)block)[place] = "tern"[place % 4];
    abort();
  } else {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&other);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(block, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Aint reached = 0;
    int unit = 0;
    char* base = NULL;
    MPI_Win_shared_query(win, rank ^ 1, &reached, &unit, (void*)&base);
    puts(reached == bytes ? "shared" : "private");
    MPI_Win_free(&win);
  }
  if (other != MPI_COMM_NULL) MPI_Comm_disconnect(&other);
  MPI_Finalize();
  free(block);
  return 0;
}
