// What the MPI kernels share. They use standard MPI alone, so one source serves every library.
#pragma once

#include <mpi.h>

#include "commands.h"

enum { kBufferBytes = 16 << 20 };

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
// Collective. The slowest rank's time for a step, divided by the operations in a step.
Reading time_steps(void (*step)(const Work*, long turn), const Work* work, double seconds,
                   long operations);

// Half a round trip between the two ranks of `comm`.
Reading latency_within(MPI_Comm comm, const Command* command);

// The main part of a process that a kernel spawned.
void act_as_child(MPI_Comm parent, char** arguments);
extern const char* program_path;

extern const Kernel kPointToPoint[];
extern const Kernel kCollectives[];
extern const Kernel kOneSided[];
extern const Kernel kProcesses[];
extern const Kernel kFiles[];
