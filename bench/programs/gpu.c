// Messages and sums in CUDA memory.

#include "cuda.h"
#include "kernels.h"

static MPI_Datatype strided;

// Work on buffers of that kind, which hold what those of `host` do.
static Work on_gpu(const Work* host, Memory memory, long bytes) {
  Work work = *host;
  work.outgoing = gpu_buffer(memory, 0, work.rank);
  work.incoming = gpu_buffer(memory, 1, work.rank);
  gpu_copy(work.outgoing, host->outgoing, bytes);
  gpu_copy(work.incoming, host->incoming, bytes);
  return work;
}

static void round_trip(const Work* work, int count, MPI_Datatype type) {
  for (int sender = 0; sender < 2; ++sender) {
    if (work->rank == sender) {
      MPI_Send(work->outgoing, count, type, 1 - sender, 0, work->comm);
    } else {
      MPI_Recv(work->incoming, count, type, sender, 0, work->comm, MPI_STATUS_IGNORE);
    }
  }
}

static void latency_step(const Work* work, long turn) {
  (void)turn;
  round_trip(work, work->size, MPI_BYTE);
}

static void vector_step(const Work* work, long turn) {
  (void)turn;
  round_trip(work, 1, strided);
}

static void exchange_step(const Work* work, long turn) {
  (void)turn;
  MPI_Sendrecv(work->outgoing, work->size, MPI_BYTE, 1 - work->rank, 0, work->incoming, work->size,
               MPI_BYTE, 1 - work->rank, 0, work->comm, MPI_STATUS_IGNORE);
}

// Rank 0's buffers are of the first kind, and rank 1's of the second.
static Reading time_pair(void (*step)(const Work*, long), const Command* command, Memory first,
                         Memory second) {
  const Work host = prepare_pair(MPI_COMM_WORLD, command->size, 2 * command->size);
  const Work work = on_gpu(&host, host.rank == 0 ? first : second, 2 * command->size);
  const Reading reading = time_steps(step, &work, command->seconds, 2);
  gpu_copy(host.incoming, work.incoming, command->size);
  read_message(&host, host.incoming);
  return reading;
}

static Reading latency(const Command* command) {
  return time_pair(latency_step, command, kDevice, kDevice);
}
static Reading pinned(const Command* command) {
  return time_pair(latency_step, command, kPinned, kDevice);
}
static Reading pageable(const Command* command) {
  return time_pair(latency_step, command, kMalloc, kDevice);
}
static Reading pool(const Command* command) {
  return time_pair(latency_step, command, kPool, kPool);
}
static Reading exchange(const Command* command) {
  return time_pair(exchange_step, command, kDevice, kDevice);
}

static Reading vector(const Command* command) {
  MPI_Type_vector((int)(command->size / sizeof(double)), 1, 2, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  const Reading reading = time_pair(vector_step, command, kDevice, kDevice);
  MPI_Type_free(&strided);
  return reading;
}

static Reading allreduce(const Command* command) {
  const Work host = prepare_sums(command);
  const Work work = on_gpu(&host, kDevice, host.size);
  const Reading reading = time_steps(allreduce_step, &work, command->seconds, 1);
  gpu_copy(host.incoming, work.incoming, host.size);
  check_sums(&host);
  return reading;
}

const Kernel kGpu[] = {
    {"gpu-latency", latency},     {"gpu-pinned", pinned},
    {"gpu-malloc", pageable},     {"gpu-pool", pool},
    {"gpu-exchange", exchange},   {"gpu-vector", vector},
    {"gpu-allreduce", allreduce}, {NULL, NULL},
};
