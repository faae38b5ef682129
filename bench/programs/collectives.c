// Collectives on MPI_COMM_WORLD, back to back. The size is what one rank sends to one other.

#include "kernels.h"

static void barrier_step(const Work* work, long turn) {
  (void)turn;
  MPI_Barrier(work->comm);
}

// The root moves on each time, so that no rank can run ahead of the others.
static int root_for(const Work* work, long turn) { return (int)(turn % work->ranks); }

static void broadcast_step(const Work* work, long turn) {
  const int root = root_for(work, turn);
  MPI_Bcast(root == work->rank ? work->outgoing : work->incoming, work->size, MPI_BYTE, root,
            work->comm);
}

static void reduce_step(const Work* work, long turn) {
  MPI_Reduce(work->outgoing, work->incoming, work->size / (int)sizeof(double), MPI_DOUBLE, MPI_SUM,
             root_for(work, turn), work->comm);
}

void allreduce_step(const Work* work, long turn) {
  (void)turn;
  MPI_Allreduce(work->outgoing, work->incoming, work->size / (int)sizeof(double), MPI_DOUBLE,
                MPI_SUM, work->comm);
}

static void allgather_step(const Work* work, long turn) {
  (void)turn;
  MPI_Allgather(work->outgoing, work->size, MPI_BYTE, work->incoming, work->size, MPI_BYTE,
                work->comm);
}

static void alltoall_step(const Work* work, long turn) {
  (void)turn;
  MPI_Alltoall(work->outgoing, work->size, MPI_BYTE, work->incoming, work->size, MPI_BYTE,
               work->comm);
}

// Afterwards every rank but 0 must hold a block from rank 0.
static Reading time_blocks(void (*step)(const Work*, long), const Command* command) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Work work = prepare(MPI_COMM_WORLD, command->size, command->size * ranks);
  const Reading reading = time_steps(step, &work, command->seconds, 1);
  step(&work, 0);
  if (work.rank > 0 && work.size > 0 && work.incoming[work.size - 1] != 1) die("a block is wrong");
  return reading;
}

static Reading broadcast(const Command* command) { return time_blocks(broadcast_step, command); }
static Reading allgather(const Command* command) { return time_blocks(allgather_step, command); }
static Reading alltoall(const Command* command) { return time_blocks(alltoall_step, command); }

static Reading barrier(const Command* command) {
  const Work work = prepare(MPI_COMM_WORLD, 0, 0);
  return time_steps(barrier_step, &work, command->seconds, 1);
}

Work prepare_sums(const Command* command) {
  const Work work = prepare(MPI_COMM_WORLD, command->size, command->size);
  for (int i = 0; i < work.size / (int)sizeof(double); ++i) ((double*)work.outgoing)[i] = i;
  return work;
}

void check_sums(const Work* work) {
  for (int i = 0; i < work->size / (int)sizeof(double); ++i) {
    if (((double*)work->incoming)[i] != (double)i * work->ranks) die("a sum is wrong");
  }
}

// Rank 0 is the first root, so it holds the sums afterwards.
static Reading time_sums(void (*step)(const Work*, long), const Command* command) {
  const Work work = prepare_sums(command);
  const Reading reading = time_steps(step, &work, command->seconds, 1);
  if (work.rank == 0 || step == allreduce_step) check_sums(&work);
  return reading;
}

static Reading reduce(const Command* command) { return time_sums(reduce_step, command); }
static Reading allreduce(const Command* command) { return time_sums(allreduce_step, command); }

const Kernel kCollectives[] = {
    {"barrier", barrier},
    {"broadcast", broadcast},
    {"reduce", reduce},
    {"allreduce", allreduce},
    {"allgather", allgather},
    {"alltoall", alltoall},
    {NULL, NULL},
};
