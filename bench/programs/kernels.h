// What the MPI kernels share. They use standard MPI alone, so one source serves every library.
#pragma once

#include <mpi.h>

#include "commands.h"

enum { kBufferBytes = 128 << 20 };

// The answer of a rank or a kernel that measures nothing.
static const Reading kDone = {0, 0, ""};

// What a step works on. The buffers hold kBufferBytes each.
typedef struct {
  MPI_Comm comm;
  int rank;
  int ranks;
  int size;
  unsigned char* outgoing;
  unsigned char* incoming;
} Work;

// Fills the first `bytes` of the outgoing buffer with 1 + the rank, and of the incoming with 0.
Work prepare(MPI_Comm comm, long size, long bytes);
Work prepare_pair(MPI_Comm comm, long size, long bytes);
// From now on the buffers are from MPI_Alloc_mem, or again from the C library.
void use_mpi_memory(int wanted);
// Collective. The slowest rank's time for a step, divided by the operations in a step.
Reading time_steps(void (*step)(const Work*, long turn), const Work* work, double seconds,
                   long operations);

static inline void send_nothing(MPI_Comm comm, int to) { MPI_Send(NULL, 0, MPI_BYTE, to, 0, comm); }

static inline void receive_nothing(MPI_Comm comm, int from) {
  MPI_Recv(NULL, 0, MPI_BYTE, from, 0, comm, MPI_STATUS_IGNORE);
}

static inline void exchange_nothing(MPI_Comm comm, int with) {
  MPI_Sendrecv(NULL, 0, MPI_BYTE, with, 0, NULL, 0, MPI_BYTE, with, 0, comm, MPI_STATUS_IGNORE);
}

// Checks each cache line of a message from the other rank of a pair.
void read_message(const Work* work, const unsigned char* message);
// Half a round trip between the two ranks of `comm`.
Reading latency_within(MPI_Comm comm, const Command* command);

// Doubles to add up, the step that does so, and a check of the incoming buffer afterwards.
Work prepare_sums(const Command* command);
void allreduce_step(const Work* work, long turn);
void check_sums(const Work* work);

// The main part of a process that a kernel spawned.
void act_as_child(MPI_Comm parent, char** arguments);
extern const char* program_path;

extern const Kernel kPointToPoint[];
extern const Kernel kOverlap[];
extern const Kernel kCompany[];
extern const Kernel kThreads[];
extern const Kernel kCollectives[];
extern const Kernel kOneSided[];
extern const Kernel kProcesses[];
extern const Kernel kFiles[];
extern const Kernel kGpu[];
// Null unless the program is linked with wide/.
extern Kernel kWide[] __attribute__((weak));
