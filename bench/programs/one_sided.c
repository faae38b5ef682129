// One-sided operations on an allocated window, each from rank 0 and followed by a flush while rank
// 1 waits in a collective; and on the program's own memory, in each kind of epoch.

#include <stdint.h>
#include <stdlib.h>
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

// In cells of 8 bytes. The face is spread evenly over the grid.
enum { kCells = 32768, kScattered = 100, kFace = 1024, kLong = 16384 };

typedef enum { kFlush, kLock, kFence, kPost } Epoch;

// Each acts on the other rank's grid, and gives what its first cell should then hold.
typedef int64_t (*Operations)(int target);

static struct {
  Epoch epoch;
  Operations operations;
  MPI_Group other;
  MPI_Datatype face;
  int64_t* ones;
  int64_t next;
  int64_t fetched;
  int64_t expected;
} created;

static int64_t swap(int target) {
  created.next = created.expected + 1;
  MPI_Compare_and_swap(&created.next, &created.expected, &created.fetched, MPI_INT64_T, target, 0,
                       window);
  return created.next;
}

static int64_t counter(int target) {
  MPI_Fetch_and_op(created.ones, &created.fetched, MPI_INT64_T, target, 0, MPI_SUM, window);
  return created.expected + 1;
}

// No two cells adjoin, and no stride leads from each to the next.
static MPI_Aint scattered(int index) { return (MPI_Aint)2 * (index * 37 % kScattered); }

static int64_t scattered_puts(int target) {
  for (int i = 0; i < kScattered; ++i) {
    MPI_Put(created.ones, 1, MPI_INT64_T, target, scattered(i), 1, MPI_INT64_T, window);
  }
  return 1;
}

static int64_t scattered_sums(int target) {
  for (int i = 0; i < kScattered; ++i) {
    MPI_Accumulate(created.ones, 1, MPI_INT64_T, target, scattered(i), 1, MPI_INT64_T, MPI_SUM,
                   window);
  }
  return created.expected + 1;
}

static int64_t put_face(int target) {
  MPI_Put(created.ones, 1, created.face, target, 0, 1, created.face, window);
  return 1;
}

static int64_t long_sum(int target) {
  MPI_Accumulate(created.ones, kLong, MPI_INT64_T, target, 0, kLong, MPI_INT64_T, MPI_SUM, window);
  return created.expected + 1;
}

// The size is the number of origins: rank 0, or both.
static void created_step(const Work* work, long turn) {
  (void)turn;
  const int other = 1 - work->rank;
  const int exposes = other < work->size;
  if (created.epoch == kPost && exposes) MPI_Win_post(created.other, 0, window);
  int64_t expected = created.expected;
  if (work->rank < work->size) {
    if (created.epoch == kLock) MPI_Win_lock(MPI_LOCK_SHARED, other, 0, window);
    if (created.epoch == kPost) MPI_Win_start(created.other, 0, window);
    expected = created.operations(other);
    if (created.epoch == kFlush) MPI_Win_flush(other, window);
    if (created.epoch == kLock) MPI_Win_unlock(other, window);
    if (created.epoch == kPost) MPI_Win_complete(window);
  }
  if (created.epoch == kPost && exposes) MPI_Win_wait(window);
  if (created.epoch == kFence) MPI_Win_fence(0, window);
  created.expected = expected;
}

static Reading time_created(Epoch epoch, Operations operations, const Command* command) {
  const Work work = prepare_pair(MPI_COMM_WORLD, command->size, 0);
  const int other = 1 - work.rank;
  int64_t* const grid = malloc(kCells * sizeof *grid);
  created.ones = malloc(kCells * sizeof *grid);
  if (grid == NULL || created.ones == NULL) die("out of memory");
  for (int i = 0; i < kCells; ++i) grid[i] = 0, created.ones[i] = 1;
  created.epoch = epoch;
  created.operations = operations;
  created.expected = 0;
  MPI_Group both;
  MPI_Comm_group(work.comm, &both);
  MPI_Group_incl(both, 1, &other, &created.other);
  MPI_Type_vector(kFace, 1, kCells / kFace, MPI_INT64_T, &created.face);
  MPI_Type_commit(&created.face);
  MPI_Win_create(grid, kCells * sizeof *grid, sizeof *grid, MPI_INFO_NULL, work.comm, &window);
  if (epoch == kFlush) MPI_Win_lock_all(0, window);
  if (epoch == kFence) MPI_Win_fence(0, window);
  const Reading reading = time_steps(created_step, &work, command->seconds, 1);
  if (epoch == kFlush) MPI_Win_unlock_all(window);
  MPI_Win_free(&window);

  if ((operations == swap || operations == counter) && work.rank < work.size &&
      created.fetched != created.expected - 1) {
    die("a fetched value is wrong");
  }
  MPI_Sendrecv_replace(&created.expected, 1, MPI_INT64_T, other, 0, other, 0, work.comm,
                       MPI_STATUS_IGNORE);
  if (grid[0] != created.expected) die("a window's content is wrong");
  MPI_Type_free(&created.face);
  MPI_Group_free(&created.other);
  MPI_Group_free(&both);
  free(created.ones);
  free(grid);
  return reading;
}

#define IN_EACH_EPOCH(each, name, operations)                                   \
  each(kFlush, "flush-" name, operations) each(kLock, "lock-" name, operations) \
      each(kFence, "fence-" name, operations) each(kPost, "post-" name, operations)
#define EACH_CREATED(each)                           \
  IN_EACH_EPOCH(each, "swap", swap)                  \
  IN_EACH_EPOCH(each, "counter", counter)            \
  IN_EACH_EPOCH(each, "puts", scattered_puts)        \
  IN_EACH_EPOCH(each, "accumulates", scattered_sums) \
  IN_EACH_EPOCH(each, "face", put_face)              \
  IN_EACH_EPOCH(each, "long", long_sum)
#define DEFINE(epoch, name, operations)                      \
  static Reading operations##epoch(const Command* command) { \
    return time_created(epoch, operations, command);         \
  }
#define LIST(epoch, name, operations) {"created-" name, operations##epoch},

EACH_CREATED(DEFINE)

const Kernel kOneSided[] = {
    {"put", put},
    {"get", get},
    {"fetch-and-add", fetch_and_add},
    {"window", allocate},
    EACH_CREATED(LIST){NULL, NULL},
};
