// A worker that computes in short steps, and calls MPI for progress only when there is a reason:
//   mpicc -O2 paced_progress.c -o paced_progress
//   mpiexec -n 2 ./paced_progress                    over shared memory
//   TERN_NOLOCAL=1 mpiexec -n 2 ./paced_progress     over TCP

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { kOrders = 100 };

static void compute_for_ten_microseconds(void) {
  const double end = MPI_Wtime() + 10e-6;
  while (MPI_Wtime() < end) continue;
}

static int progress_is_worthwhile(void) {
  MPIX_Queue_figures figures;
  MPIX_Queue_status(MPI_COMM_NULL, &figures);
  return figures.unexpected.now > 0 || figures.unseen_messages > 0 || figures.unseen_bytes > 0 ||
         figures.held_sends.now > 0 || figures.netmod_due;
}

static int work(void) {
  long steps = 0;
  long probes = 0;
  int sum = 0;
  for (int received = 0; received < kOrders; ++steps) {
    compute_for_ten_microseconds();
    if (!progress_is_worthwhile()) continue;
    int found = 0;
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    ++probes;
    if (!found) continue;
    int order = 0;
    MPI_Recv(&order, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sum += order;
    ++received;
  }
  printf("%d orders arrived in %ld steps, with %ld probes\n", kOrders, steps, probes);
  return sum == kOrders * (kOrders + 1) / 2 ? 0 : 1;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  int status = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) {
    if (rank == 0) fprintf(stderr, "This needs two ranks: mpiexec -n 2 %s\n", argv[0]);
    status = 1;
  } else if (rank == 0) {
    for (int order = 1; order <= kOrders; ++order) {
      usleep(2000);
      MPI_Send(&order, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
  } else {
    status = work();
  }
  MPI_Finalize();
  return status;
}
