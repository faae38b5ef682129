// Several threads a rank. They work for a fixed time, which is divided by the messages of them all.
// With a fixed count, the last threads would have the cores to themselves, and a short batch would
// measure the scheduler's time slice.

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "kernels.h"

enum { kMostThreads = 16, kWindow = 64, kGoOn = 0, kStop = 1 };

typedef struct {
  Work work;  // with a part of each buffer to itself
  int tag;
  pthread_t thread;
  long messages;  // written by the thread as it ends
} Player;

typedef void* Part(void* player);

// Written by the main thread. It publishes nothing but itself, so every access is relaxed.
enum { kWarmingUp, kCounting, kOver };
static _Alignas(128) atomic_int phase;

static bool phase_is(int which) {
  return atomic_load_explicit(&phase, memory_order_relaxed) == which;
}

static Reading play(Player* players, int count, Part* part, double seconds) {
  atomic_store_explicit(&phase, kWarmingUp, memory_order_relaxed);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) {
    if (pthread_create(&players[i].thread, NULL, part, &players[i]) != 0) die("out of threads");
  }
  sleep_until(now() + seconds / 4);
  const double start = now();
  atomic_store_explicit(&phase, kCounting, memory_order_relaxed);
  sleep_until(start + seconds);
  atomic_store_explicit(&phase, kOver, memory_order_relaxed);
  const double taken = now() - start;
  long messages = 0;
  for (int i = 0; i < count; ++i) {
    pthread_join(players[i].thread, NULL);
    messages += players[i].messages;
  }
  return (Reading){taken / (double)(messages > 0 ? messages : 1), messages, ""};
}

static MPI_Comm world_without_wildcards(void) {
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "mpi_assert_no_any_tag", "true");
  MPI_Info_set(hints, "mpi_assert_no_any_source", "true");
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, hints, &comm);
  MPI_Info_free(&hints);
  return comm;
}

typedef enum { kByCommunicator, kByTag } Separation;

static Reading in_threads(Part* part, long count, Separation apart, long size, double seconds) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) die("this kernel needs --threads before its name");
  if (count < 1 || count > kMostThreads) die("that number of threads is out of range");
  const long stride = (size / 4096 + 1) * 4096;
  const Work world = prepare(MPI_COMM_WORLD, size, count * stride);
  MPI_Comm comms[kMostThreads];
  Player players[kMostThreads];
  const long comm_count = apart == kByTag ? 1 : count;
  if (apart == kByTag) comms[0] = world_without_wildcards();
  for (int i = 0; i < count; ++i) {
    if (apart == kByCommunicator) MPI_Comm_dup(world.comm, &comms[i]);
    players[i] = (Player){.work = world, .tag = apart == kByTag ? i : 0};
    players[i].work.comm = comms[i % comm_count];
    players[i].work.outgoing += i * stride;
    players[i].work.incoming += i * stride;
  }
  const Reading reading = play(players, (int)count, part, seconds);
  for (int i = 0; i < comm_count; ++i) MPI_Comm_free(&comms[i]);
  return reading;
}

static void* serve_until_over(void* context) {
  Player* player = context;
  const Work* work = &player->work;
  long messages = 0;
  while (!phase_is(kOver)) {
    MPI_Send(work->outgoing, work->size, MPI_BYTE, 1, kGoOn, work->comm);
    MPI_Recv(work->incoming, work->size, MPI_BYTE, 1, kGoOn, work->comm, MPI_STATUS_IGNORE);
    if (phase_is(kCounting)) messages += 2;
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

static Reading ping_pong_in_four(const Command* command) {
  const bool serves = prepare_pair(MPI_COMM_WORLD, 0, 0).rank == 0;
  return in_threads(serves ? serve_until_over : return_until_stopped, 4, kByCommunicator,
                    command->size, command->seconds);
}

// From the first rank to the last, which may be the same. Each message holds its window's number,
// negated in the last window.
static void* stream_until_over(void* context) {
  Player* player = context;
  MPI_Comm comm = player->work.comm;
  const int tag = player->tag;
  const int receiver = player->work.ranks - 1;
  const int sends = player->work.rank == 0 ? kWindow : 0;
  const int receives = player->work.rank == receiver ? kWindow : 0;
  MPI_Request requests[2 * kWindow];
  int64_t received[kWindow];
  long messages = 0;
  for (int64_t window = 1, sent = 0; sent >= 0; ++window) {
    sent = phase_is(kOver) ? -window : window;
    for (int i = 0; i < receives; ++i) {
      MPI_Irecv(&received[i], sizeof sent, MPI_BYTE, 0, tag, comm, &requests[i]);
    }
    for (int i = 0; i < sends; ++i) {
      MPI_Isend(&sent, sizeof sent, MPI_BYTE, receiver, tag, comm, &requests[receives + i]);
    }
    MPI_Waitall(receives + sends, requests, MPI_STATUSES_IGNORE);
    if (receives > 0) sent = received[kWindow - 1];
    if (sent != window && sent != -window) die("a message arrived wrong");
    if (sends == 0) MPI_Send(NULL, 0, MPI_BYTE, 0, tag, comm);
    if (receives == 0) MPI_Recv(NULL, 0, MPI_BYTE, receiver, tag, comm, MPI_STATUS_IGNORE);
    if (phase_is(kCounting)) messages += kWindow;
  }
  player->messages = messages;
  return NULL;
}

// Of 8-byte messages. The size is the number of threads in a rank.
static Reading rate(const Command* command, Separation apart) {
  if (prepare(MPI_COMM_WORLD, 0, 0).ranks > 2) die("this kernel needs one rank or two");
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) < 2) {
    die("this kernel needs ranks that are not bound to one CPU");
  }
  return in_threads(stream_until_over, command->size, apart, 0, command->seconds);
}

static Reading rate_by_communicator(const Command* command) {
  return rate(command, kByCommunicator);
}

static Reading rate_by_tag(const Command* command) { return rate(command, kByTag); }

const Kernel kThreads[] = {
    {"threads-4", ping_pong_in_four},
    {"rate-by-communicator", rate_by_communicator},
    {"rate-by-tag", rate_by_tag},
    {NULL, NULL},
};
