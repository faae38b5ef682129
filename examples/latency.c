// Measures the time that a message takes between two ranks:
//   mpicc -O2 latency.c -o latency && mpiexec -n 2 ./latency

#include <mpi.h>
#include <stdio.h>

enum { kLargest = 1 << 20 };
static char buffer[kLargest];

static double one_way_seconds(int rank, int bytes, int round_trips) {
  const int other = 1 - rank;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < round_trips; ++i) {
    if (rank == 0) MPI_Send(buffer, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD);
    MPI_Recv(buffer, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(buffer, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD);
  }
  return (MPI_Wtime() - start) / round_trips / 2;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) {
    if (rank == 0) fprintf(stderr, "This needs two ranks: mpiexec -n 2 %s\n", argv[0]);
    MPI_Finalize();
    return 1;
  }

  if (rank == 0) printf("%8s  %s\n", "bytes", "one way (us)");
  for (int bytes = 1; bytes <= kLargest; bytes *= 4) {
    const int round_trips = bytes <= 4096 ? 10000 : 200;
    one_way_seconds(rank, bytes, round_trips);  // Warms up.
    const double seconds = one_way_seconds(rank, bytes, round_trips);
    if (rank == 0) printf("%8d  %12.3f\n", bytes, seconds * 1e6);
  }
  MPI_Finalize();
  return 0;
}
