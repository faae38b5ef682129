// mpi_bench [--threads] [KERNEL SIZE [SECONDS] | --serve SOCKET]
// With no kernel it only initialises, reduces one number and finalises.

#include <stdlib.h>
#include <string.h>

#include "kernels.h"

const char* program_path;

static int from_mpi;

void use_mpi_memory(int wanted) { from_mpi = wanted; }

Work prepare(MPI_Comm comm, long size, long bytes) {
  static unsigned char* kept[2];
  if (size < 0 || bytes > kBufferBytes) die("that size does not fit the buffers");
  if (kept[from_mpi] == NULL && from_mpi) {
    MPI_Alloc_mem(2 * (MPI_Aint)kBufferBytes, MPI_INFO_NULL, &kept[from_mpi]);
  } else if (kept[from_mpi] == NULL) {
    kept[from_mpi] = aligned_alloc(4096, 2 * (size_t)kBufferBytes);
  }
  unsigned char* const buffers = kept[from_mpi];
  if (buffers == NULL) die("out of memory");
  Work work = {comm, 0, 0, (int)size, buffers, buffers + kBufferBytes};
  MPI_Comm_rank(comm, &work.rank);
  MPI_Comm_size(comm, &work.ranks);
  memset(work.outgoing, 1 + work.rank, bytes);
  memset(work.incoming, 0, bytes);
  return work;
}

Work prepare_pair(MPI_Comm comm, long size, long bytes) {
  const Work work = prepare(comm, size, bytes);
  if (work.ranks != 2) die("this kernel needs two ranks");
  return work;
}

typedef struct {
  void (*step)(const Work*, long turn);
  const Work* work;
} Steps;

static double batch_of_steps(long count, void* context) {
  const Steps* steps = context;
  MPI_Barrier(steps->work->comm);
  const double start = now();
  for (long turn = 0; turn < count; ++turn) steps->step(steps->work, turn);
  double taken = now() - start;
  MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_DOUBLE, MPI_MAX, steps->work->comm);
  return taken;
}

Reading time_steps(void (*step)(const Work*, long turn), const Work* work, double seconds,
                   long operations) {
  Steps steps = {step, work};
  const Reading reading = time_batches(batch_of_steps, &steps, seconds);
  return (Reading){reading.value / (double)operations, reading.operations * operations, ""};
}

static void reduce_one_number(void) {
  int ranks = 0;
  int sum = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (sum != ranks) die("the sum is wrong");
}

int main(int argc, char** argv) {
  const int threads = argc > 1 && strcmp(argv[1], "--threads") == 0;
  const int required = threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, required, &provided);
  if (provided < required) die("this library lacks MPI_THREAD_MULTIPLE");
  program_path = argv[0];

  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    act_as_child(parent, argv + 1);
  } else if (argc == 1) {
    reduce_one_number();
  } else {
    static char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    int rank = 0;
    MPI_Get_library_version(library, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const Kernel* const tables[] = {kPointToPoint, kOverlap,  kCompany,   kThreads,
                                    kCollectives,  kOneSided, kProcesses, kFiles,
                                    kGpu,          kWide,     NULL};
    follow_arguments(argv + 1 + threads, tables, rank, library);
  }
  MPI_Finalize();
  return 0;
}
