// Ping-pong that does not have the node to itself: among sleeping ranks, or in several threads.

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "kernels.h"

enum { kThreads = 4, kGoOn = 0, kStop = 1 };

// Ranks 0 and 1 exchange a message with each of the others, which then sleep: in a receive, or
// outside MPI, where they wait for the driver's next command.
static Reading among_sleepers(const Command* command, bool inside_mpi) {
  const Work world = prepare(MPI_COMM_WORLD, 0, 0);
  const bool sleeper = world.rank >= 2;
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(world.comm, sleeper ? MPI_UNDEFINED : 0, 0, &pair);
  for (int other = sleeper ? 0 : 2; other < (sleeper ? 2 : world.ranks); ++other) {
    exchange_nothing(world.comm, other);
  }
  if (sleeper) {
    if (inside_mpi) receive_nothing(world.comm, 0);
    return kDone;
  }
  sleep_until(now() + 0.03);  // The others may poll for a while first.
  const Reading reading = latency_within(pair, command);
  MPI_Comm_free(&pair);
  for (int other = 2; inside_mpi && world.rank == 0 && other < world.ranks; ++other) {
    send_nothing(world.comm, other);
  }
  return reading;
}

static Reading sleepers_inside(const Command* command) { return among_sleepers(command, true); }
static Reading sleepers_outside(const Command* command) { return among_sleepers(command, false); }

typedef struct {
  Work work;  // with a communicator and a part of each buffer to itself
  pthread_t thread;
  long messages;  // written by the thread as it ends
} Player;

// Written by the main thread. It publishes nothing but itself, so every access is relaxed.
static atomic_bool time_is_up;

static void* serve_until_time_is_up(void* context) {
  Player* player = context;
  const Work* work = &player->work;
  long messages = 0;
  for (; !atomic_load_explicit(&time_is_up, memory_order_relaxed); messages += 2) {
    MPI_Send(work->outgoing, work->size, MPI_BYTE, 1, kGoOn, work->comm);
    MPI_Recv(work->incoming, work->size, MPI_BYTE, 1, kGoOn, work->comm, MPI_STATUS_IGNORE);
  }
  MPI_Send(NULL, 0, MPI_BYTE, 1, kStop, work->comm);
  if (messages > 0) read_message(work, work->incoming);
  player->messages = messages;
  return NULL;
}

static void* return_until_stopped(void* context) {
  const Work* work = &((Player*)context)->work;
  for (;;) {
    MPI_Status status;
    MPI_Recv(work->incoming, work->size, MPI_BYTE, 0, MPI_ANY_TAG, work->comm, &status);
    if (status.MPI_TAG == kStop) return NULL;
    MPI_Send(work->outgoing, work->size, MPI_BYTE, 0, kGoOn, work->comm);
  }
}

// Plays for a fixed time. With a fixed count, the last threads would have the cores to themselves,
// and a short batch would measure the scheduler's time slice.
static Reading play(Player* players, double seconds) {
  void* (*part)(void*) = players->work.rank == 0 ? serve_until_time_is_up : return_until_stopped;
  atomic_store_explicit(&time_is_up, false, memory_order_relaxed);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  for (int i = 0; i < kThreads; ++i) {
    if (pthread_create(&players[i].thread, NULL, part, &players[i]) != 0) die("out of threads");
  }
  sleep_until(start + seconds);
  atomic_store_explicit(&time_is_up, true, memory_order_relaxed);
  const double taken = now() - start;
  long messages = 0;
  for (int i = 0; i < kThreads; ++i) {
    pthread_join(players[i].thread, NULL);
    messages += players[i].messages;
  }
  return (Reading){taken / (double)(messages > 0 ? messages : 1), messages, ""};
}

// The time over the messages of all threads together.
static Reading threads(const Command* command) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) die("this kernel needs --threads before its name");
  const long stride = (command->size / 4096 + 1) * 4096;
  const Work world = prepare_pair(MPI_COMM_WORLD, command->size, kThreads * stride);
  Player players[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    players[i] = (Player){.work = world};
    players[i].work.outgoing += i * stride;
    players[i].work.incoming += i * stride;
    MPI_Comm_dup(world.comm, &players[i].work.comm);
  }
  play(players, command->seconds / 4);  // Warms up.
  const Reading reading = play(players, command->seconds);
  for (int i = 0; i < kThreads; ++i) MPI_Comm_free(&players[i].work.comm);
  return reading;
}

const Kernel kCompany[] = {
    {"sleepers-inside", sleepers_inside},
    {"sleepers-outside", sleepers_outside},
    {"threads-4", threads},
    {NULL, NULL},
};
