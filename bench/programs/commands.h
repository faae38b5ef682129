// How a benchmark program is told what to measure: by its arguments, or by the driver over a Unix
// socket. Between the driver's commands a process sleeps in the kernel, outside MPI, so the jobs of
// several libraries can stay up together and take turns.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  const char* kernel;
  long size;         // bytes, unless the kernel says otherwise
  double seconds;    // how long to measure for
  const char* text;  // the rest of the line
} Command;

typedef struct {
  double value;  // seconds an operation, unless the kernel says otherwise
  long operations;
  const char* text;
} Reading;

typedef struct {
  const char* name;  // null ends a table
  Reading (*run)(const Command*);
} Kernel;

double now(void);
void sleep_until(double time);
_Noreturn void die(const char* cause);
// Opens a new file in $TMPDIR, and gives its name.
int make_temporary(char* path, size_t room);

// Follows `--serve SOCKET`, or `KERNEL SIZE [SECONDS]`, or no arguments. `tables` ends with null.
void follow_arguments(char** arguments, const Kernel* const* tables, int rank, const char* library);

// Gives the seconds an operation that `batch` takes, from one batch that lasts about `seconds`.
// `batch` returns the time that it took. Shorter batches before it warm up and find the count.
Reading time_batches(double (*batch)(long count, void* context), void* context, double seconds);

// The same for a caller that has the loop. It sets only `seconds` at first.
typedef struct {
  double seconds;
  long count;  // of the next batch
  bool aimed;
  Reading reading;
} Batches;
// Takes the time of the last batch, if there was one. False once the reading is final.
bool plan_batch(Batches* batches, double taken);
