// Transfers between two ranks, of which one or both have other things to do.

#include "kernels.h"

static void compute_for(double seconds) {
  for (const double end = now() + seconds; now() < end;) continue;
}

static void overlap_step(const Work* work, long turn) {
  (void)turn;
  MPI_Request request = MPI_REQUEST_NULL;
  if (work->rank == 0) {
    MPI_Isend(work->outgoing, work->size, MPI_BYTE, 1, 1, work->comm, &request);
  } else {
    MPI_Recv(work->incoming, work->size, MPI_BYTE, 0, 1, work->comm, MPI_STATUS_IGNORE);
  }
  compute_for(1e-3);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  exchange_nothing(work->comm, 1 - work->rank);
}

static Reading overlap(const Command* command) {
  const Work work = prepare_pair(MPI_COMM_WORLD, command->size, command->size);
  const Reading reading = time_steps(overlap_step, &work, command->seconds, 1);
  if (work.rank == 1) read_message(&work, work.incoming);
  return reading;
}

// The time that one rank takes over a synchronous send, while the other sleeps after its own call.
static Reading beside_sleeper(const Command* command, int sleeper) {
  const Work work = prepare_pair(MPI_COMM_WORLD, command->size, command->size);
  exchange_nothing(work.comm, 1 - work.rank);
  const double start = now();
  MPI_Request request = MPI_REQUEST_NULL;
  if (work.rank == 0) {
    MPI_Issend(work.outgoing, work.size, MPI_BYTE, 1, 1, work.comm, &request);
  } else {
    MPI_Irecv(work.incoming, work.size, MPI_BYTE, 0, 1, work.comm, &request);
  }
  if (work.rank == sleeper) sleep_until(start + 0.05);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  double taken = now() - start;
  MPI_Bcast(&taken, 1, MPI_DOUBLE, 1 - sleeper, work.comm);
  if (work.rank == 1) read_message(&work, work.incoming);
  return (Reading){taken, 1, ""};
}

static Reading absent_sender(const Command* command) { return beside_sleeper(command, 0); }

static Reading absent_receiver(const Command* command) { return beside_sleeper(command, 1); }

const Kernel kOverlap[] = {
    {"overlap", overlap},
    {"absent-sender", absent_sender},
    {"absent-receiver", absent_receiver},
    {NULL, NULL},
};
