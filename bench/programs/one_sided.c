// One-sided operations from rank 0 on rank 1's allocated window, each followed by a flush, while
// rank 1 waits in a collective.

#include <stdint.h>
#include <string.h>

#include "kernels.h"

static MPI_Win window;
static int64_t additions;

static void put_step(const Work* work, long turn) {
  (void)turn;
  if (work->rank != 0) return;
  MPI_Put(work->outgoing, work->size, MPI_BYTE, 1, 0, work->size, MPI_BYTE, window);
  MPI_Win_flush(1, window);
}

static void get_step(const Work* work, long turn) {
  (void)turn;
  if (work->rank != 0) return;
  MPI_Get(work->incoming, work->size, MPI_BYTE, 1, 0, work->size, MPI_BYTE, window);
  MPI_Win_flush(1, window);
}

static void add_step(const Work* work, long turn) {
  (void)turn;
  if (work->rank != 0) return;
  const int64_t one = 1;
  int64_t before = 0;
  MPI_Fetch_and_op(&one, &before, MPI_INT64_T, 1, 0, MPI_SUM, window);
  MPI_Win_flush(1, window);
  if (before != additions++) die("a counter is wrong");
}

static Reading time_in_epoch(void (*step)(const Work*, long), const Command* command) {
  const Work work = prepare(MPI_COMM_WORLD, command->size, command->size);
  if (work.size < 8 || work.ranks < 2) die("this needs two ranks and at least 8 bytes");
  unsigned char* memory = NULL;
  MPI_Win_allocate(work.size, 1, MPI_INFO_NULL, work.comm, (void*)&memory, &window);
  MPI_Win_lock_all(0, window);
  memset(memory, step == get_step ? 2 : 0, work.size);
  additions = 0;
  MPI_Win_sync(window);
  const Reading reading = time_steps(step, &work, command->seconds, 1);
  MPI_Win_sync(window);
  if (step == put_step && work.rank == 1 && memory[work.size - 1] != 1) die("a put is wrong");
  if (step == get_step && work.rank == 0 && work.incoming[work.size - 1] != 2)
    die("a get is wrong");
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  return reading;
}

static Reading put(const Command* command) { return time_in_epoch(put_step, command); }
static Reading get(const Command* command) { return time_in_epoch(get_step, command); }
static Reading fetch_and_add(const Command* command) { return time_in_epoch(add_step, command); }

// Each rank writes to every page of its part.
static void allocate_step(const Work* work, long turn) {
  volatile unsigned char* memory = NULL;
  MPI_Win_allocate(work->size, 1, MPI_INFO_NULL, work->comm, (void*)&memory, &window);
  for (int i = 0; i < work->size; i += 4096) memory[i] = (unsigned char)turn;
  MPI_Win_free(&window);
}

static Reading allocate(const Command* command) {
  const Work work = prepare(MPI_COMM_WORLD, command->size, 0);
  return time_steps(allocate_step, &work, command->seconds, 1);
}

const Kernel kOneSided[] = {
    {"put", put},         {"get", get}, {"fetch-and-add", fetch_and_add},
    {"window", allocate}, {NULL, NULL},
};
