// What a rank costs the kernel under any MPI: the most descriptors and mappings of any rank, and
// the shared memory touched, as KiB for each rank. It prints them after some all-to-alls of 4 KiB
// blocks, and again with a 64 KiB window. Run all ranks on one host.
//
//   mpicc bench/footprint.c -o footprint && mpiexec -n 128 ./footprint [ALLTOALLS]

#include <dirent.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kBlock = 4096, kWindow = 65536 };

static long descriptors(void) {
  DIR* folder = opendir("/proc/self/fd");
  long count = -3;  // ".", ".." and the folder's own
  while (readdir(folder) != NULL) ++count;
  closedir(folder);
  return count;
}

static long mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  long count = 0;
  for (int letter = 0; letter != EOF; letter = getc(maps)) count += letter == '\n';
  fclose(maps);
  return count;
}

// Each page is divided among the processes that have touched it, so the sum counts it once.
static long share_of_shared_kibibytes(void) {
  FILE* totals = fopen("/proc/self/smaps_rollup", "r");
  char line[256];
  long share = 0;
  while (fgets(line, sizeof line, totals) != NULL) sscanf(line, "Pss_Shmem: %ld", &share);
  fclose(totals);
  return share;
}

static void report(const char* stage, int rank, int size) {
  MPI_Barrier(MPI_COMM_WORLD);
  const long counts[] = {descriptors(), mappings()};
  const long share = share_of_shared_kibibytes();
  MPI_Barrier(MPI_COMM_WORLD);
  long most[2];
  long total = 0;
  MPI_Reduce(counts, most, 2, MPI_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
  MPI_Reduce(&share, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  printf("%-8s ranks=%d descriptors=%ld mappings=%ld shared_kib=%ld\n", stage, size, most[0],
         most[1], total / size);
  fflush(stdout);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  char* blocks = calloc(2 * size, kBlock);
  for (int left = argc > 1 ? atoi(argv[1]) : 1; left > 0; --left) {
    MPI_Alltoall(blocks, kBlock, MPI_BYTE, blocks + size * kBlock, kBlock, MPI_BYTE,
                 MPI_COMM_WORLD);
  }
  report("alltoall", rank, size);

  char* part = NULL;
  MPI_Win window;
  MPI_Win_allocate(kWindow, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&part, &window);
  memset(part, 1, kWindow);
  report("window", rank, size);

  MPI_Win_free(&window);
  free(blocks);
  MPI_Finalize();
  return 0;
}
