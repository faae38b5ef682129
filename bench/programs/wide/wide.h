// The wide benchmark: many short rows, each of which sets up, times a step and checks the result.
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "../kernels.h"

// Open MPI 5 has the calls that the rows use, but says 3.1.
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4
#endif

// Where a row runs. The first two are timed on rank 0 while the others sleep.
typedef enum {
  kLocal,   // in a job of two, on shared memory
  kGroups,  // in jobs of every size, on shared memory
  kPair,    // on two ranks, on every transport
  kHost,    // on every number of ranks, on shared memory
  kAll,     // on every number of ranks and every transport
} Where;

typedef void Row(int n);
void add_row(const char* name, Where where, Row* row);

// Defines a row. The driver reads these lines (driver/wide.py), and draws n from `least` to `most`.
// A last argument names the row's kernel in floors.c.
#define ROW(name, where, least, most, ...)                                                   \
  static Row name;                                                                           \
  __attribute__((constructor)) static void add_##name(void) { add_row(#name, where, name); } \
  static void name(int n)

// The number of steps to take next, or 0 once there is a reading. Collective, unless rank 0 is
// alone.
long next_batch(void);
#define TIMED                               \
  for (long steps; (steps = next_batch());) \
    for (long turn = 0; turn < steps; ++turn)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares i.
#define EACH(i, count) for (int i = 0; i < (count); ++i)

void wrong(const char* file, int line);
#define CHECK(condition) ((condition) ? (void)0 : wrong(__FILE__, __LINE__))
// Checks the first `count` doubles that came in against an expression in i.
#define RECEIVED(count, expected) EACH(i, count) CHECK(in[i] == (expected))

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

extern int rank, ranks;
extern int next, previous;  // in a ring
extern double *out, *in;

// What rank `from` has at out[i]. Sums of these are exact.
static inline double value(int from, long i) { return (from + 1) * 1e7 + (double)i; }
// Gives the first `count` doubles of `out` their values, and clears those of `in`.
void fill(long count);

// Zeroed memory that lasts until the row ends.
void* scratch(size_t bytes);
#define ARRAY(type, name, count) type* const name = scratch((count) * sizeof(type))

// From 0 to bound - 1. The sequence follows from the row's n, and is the same on every rank.
int draw(int bound);

// Commits the type, and frees it when the row ends.
MPI_Datatype keep(MPI_Datatype type);
// One face of a cube of doubles: the elements whose index along `axis` is `layer`.
MPI_Datatype face_of_cube(int edge, int axis, int layer);
// The index in the cube of that face's i-th element.
long index_in_face(int edge, int axis, int layer, int i);
