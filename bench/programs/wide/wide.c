// Runs a row of the wide benchmark as a kernel.

#include "wide.h"

#include <stdio.h>

enum { kMostRows = 400, kLongestName = 40, kMostKept = 32 };

int rank, ranks, next, previous;
double *out, *in;

static struct {
  Where where;
  Row* row;
} rows[kMostRows];
static char names[kMostRows * kLongestName];

// The row that is running.
static struct Run {
  MPI_Comm timed;
  Batches batches;
  double start;
  unsigned random;
  void* memory[kMostKept];
  int blocks;
  MPI_Datatype types[kMostKept];
  int kept;
} run;

static Reading list_rows(const Command* command) {
  (void)command;
  return (Reading){0, 0, names};
}

Kernel kWide[1 + kMostRows + 1] = {{"rows", list_rows}};

static Reading run_row(const Command* command) {
  int index = 0;
  while (strcmp(kWide[1 + index].name, command->kernel) != 0) ++index;
  const Work work = prepare(WORLD, command->size, 0);
  rank = work.rank;
  ranks = work.ranks;
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;
  out = (double*)work.outgoing;
  in = (double*)work.incoming;
  const bool alone = rows[index].where <= kGroups;
  if (alone && rank != 0) return kDone;
  if (rows[index].where == kPair && ranks != 2) die("this row needs two ranks");

  run = (struct Run){alone ? MPI_COMM_SELF : WORLD, {command->seconds}, .random = work.size};
  rows[index].row(work.size);
  EACH(i, run.blocks) free(run.memory[i]);
  EACH(i, run.kept) MPI_Type_free(&run.types[i]);
  // A library may keep what is still to send until its next call.
  MPI_Barrier(run.timed);
  return run.batches.reading;
}

void add_row(const char* name, Where where, Row* row) {
  static int count;
  if (count == kMostRows || strlen(name) >= kLongestName) die("too many rows, or too long a name");
  rows[count].where = where;
  rows[count].row = row;
  kWide[++count] = (Kernel){strdup(name), run_row};
  strcat(strcat(names, name), " ");
}

// fortran.F90 defines it.
void add_other_rows(void) __attribute__((weak));

__attribute__((constructor)) static void add_any_other_rows(void) {
  if (add_other_rows != NULL) add_other_rows();
}

long next_batch(void) {
  double taken = now() - run.start;
  if (run.batches.count != 0)
    MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_DOUBLE, MPI_MAX, run.timed);
  if (!plan_batch(&run.batches, taken)) return 0;
  MPI_Barrier(run.timed);
  run.start = now();
  return run.batches.count;
}

void wrong(const char* file, int line) {
  fprintf(stderr, "%s:%d: ", file, line);
  die("a result is wrong");
}

void fill(long count) {
  if (count * sizeof(double) > kBufferBytes) die("that size does not fit the buffers");
  for (long i = 0; i < count; ++i) out[i] = value(rank, i);
  memset(in, 0, count * sizeof(double));
}

void* scratch(size_t bytes) {
  void* const block = calloc(1, bytes + 1);
  if (block == NULL || run.blocks == kMostKept) die("out of memory");
  return run.memory[run.blocks++] = block;
}

int draw(int bound) { return rand_r(&run.random) % bound; }

MPI_Datatype keep(MPI_Datatype type) {
  if (run.kept == kMostKept) die("a row keeps too many datatypes");
  MPI_Type_commit(&type);
  return run.types[run.kept++] = type;
}

MPI_Datatype face_of_cube(int edge, int axis, int layer) {
  int sizes[] = {edge, edge, edge}, part[] = {edge, edge, edge}, starts[] = {0, 0, 0};
  part[axis] = 1;
  starts[axis] = layer;
  MPI_Datatype face;
  MPI_Type_create_subarray(3, sizes, part, starts, MPI_ORDER_C, MPI_DOUBLE, &face);
  return keep(face);
}

long index_in_face(int edge, int axis, int layer, int i) {
  const long plane = (long)edge * edge;
  if (axis == 0) return layer * plane + i;
  return axis == 1 ? i / edge * plane + layer * edge + i % edge : (long)i * edge + layer;
}
