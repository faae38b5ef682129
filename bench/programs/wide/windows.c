// One-sided calls. Each rank works on the next one's window. n counts doubles.

#include <stdint.h>

#include "wide.h"

static MPI_Win window;
static double* exposed;

// The window has n doubles, which are zeros or this rank's values.
static void open_window(int n, bool allocated, bool with_values) {
  if (allocated) {
    MPI_Win_allocate(8L * n, 8, MPI_INFO_NULL, WORLD, &exposed, &window);
  } else {
    exposed = scratch(8L * n);
    MPI_Win_create(exposed, 8L * n, 8, MPI_INFO_NULL, WORLD, &window);
  }
  fill(n);
  memcpy(exposed, with_values ? out : in, 8L * n);
  MPI_Barrier(WORLD);
}

// Copies the window to `in`, and frees it.
static void close_window(int n) {
  MPI_Barrier(WORLD);
  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  if (n != 0) memcpy(in, exposed, 8L * n);
  MPI_Win_unlock(rank, window);
  MPI_Win_free(&window);
}

#define TIME_FLUSHED(call)       \
  MPI_Win_lock_all(0, window);   \
  TIMED {                        \
    call;                        \
    MPI_Win_flush(next, window); \
  }                              \
  MPI_Win_unlock_all(window)

#define THERE n, MPI_DOUBLE, next, 0, n, MPI_DOUBLE

static void close_after_puts(int n) {
  close_window(n);
  RECEIVED(n, value(previous, i));
}

static void close_after_gets(int n) {
  close_window(0);
  RECEIVED(n, value(next, i));
}

static void time_put(int n, bool allocated) {
  open_window(n, allocated, false);
  TIME_FLUSHED(MPI_Put(out, THERE, window));
  close_after_puts(n);
}

static void time_get(int n, bool allocated) {
  open_window(n, allocated, true);
  TIME_FLUSHED(MPI_Get(in, THERE, window));
  close_after_gets(n);
}

static void time_accumulate(int n, bool allocated) {
  open_window(n, allocated, false);
  long calls = 0;
  TIME_FLUSHED((MPI_Accumulate(out, THERE, MPI_SUM, window), ++calls));
  close_window(n);
  RECEIVED(n, calls * value(previous, i));
}

static void time_atomics(bool allocated) {
  open_window(2, allocated, false);
  int64_t calls = 0, count, swapped, successor;
  TIME_FLUSHED({
    successor = ++calls;
    MPI_Fetch_and_op(&(int64_t){1}, &count, MPI_INT64_T, next, 0, MPI_SUM, window);
    MPI_Win_flush(next, window);
    MPI_Compare_and_swap(&successor, &count, &swapped, MPI_INT64_T, next, 1, window);
  });
  close_window(0);
  CHECK(count == calls - 1 && swapped == count);
}

// These two count bytes, as their floor does.
ROW(win_put_allocated, kPair, 8, 4000000, memcpy) { time_put(n / 8, true); }
ROW(win_get_allocated, kPair, 8, 4000000, memcpy) { time_get(n / 8, true); }
ROW(win_put_created, kPair, 1, 500000) { time_put(n, false); }
ROW(win_get_created, kPair, 1, 500000) { time_get(n, false); }
ROW(win_accumulate_allocated, kPair, 1, 100000) { time_accumulate(n, true); }
ROW(win_accumulate_created, kPair, 1, 100000) { time_accumulate(n, false); }
ROW(win_atomics_allocated, kPair, 1, 1) { time_atomics(true); }
ROW(win_atomics_created, kPair, 1, 1) { time_atomics(false); }

ROW(win_get_accumulate, kPair, 1, 100000) {
  open_window(n, true, true);
  TIME_FLUSHED(MPI_Get_accumulate(out, n, MPI_DOUBLE, in, THERE, MPI_NO_OP, window));
  close_after_gets(n);
}

ROW(win_rget, kPair, 1, 100000) {
  MPI_Request request;
  open_window(n, true, true);
  TIME_FLUSHED((MPI_Rget(in, THERE, window, &request), MPI_Wait(&request, IGNORE)));
  close_after_gets(n);
}

ROW(win_many_puts, kPair, 2, 2000) {
  open_window(n, false, false);
  TIME_FLUSHED(EACH(i, n) MPI_Put(out + i, 1, MPI_DOUBLE, next, i, 1, MPI_DOUBLE, window));
  close_after_puts(n);
}

ROW(win_strided_put, kPair, 2, 20000) {
  MPI_Datatype even;
  MPI_Type_vector(n, 1, 2, MPI_DOUBLE, &even);
  even = keep(even);
  open_window(2 * n, false, false);
  TIME_FLUSHED(MPI_Put(out, n, MPI_DOUBLE, next, 0, 1, even, window));
  close_window(2 * n);
  RECEIVED(2 * n, i % 2 ? 0 : value(previous, i / 2));
}

ROW(win_fence, kAll, 1, 100000) {
  open_window(n, false, false);
  MPI_Win_fence(0, window);
  TIMED {
    MPI_Put(out, THERE, window);
    MPI_Win_fence(0, window);
  }
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  close_after_puts(n);
}

ROW(win_pscw, kAll, 1, 100000) {
  MPI_Group world, origin, target;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, 1, &previous, &origin);
  MPI_Group_incl(world, 1, &next, &target);
  open_window(n, false, false);
  TIMED {
    MPI_Win_post(origin, 0, window);
    MPI_Win_start(target, 0, window);
    MPI_Put(out, THERE, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
  }
  close_after_puts(n);
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
  MPI_Group_free(&world);
}

ROW(win_lock, kAll, 1, 100000) {
  open_window(n, false, false);
  TIMED {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
    MPI_Put(out, THERE, window);
    MPI_Win_unlock(next, window);
  }
  close_after_puts(n);
}

#define TIME_MAKING(constructor, ...)  \
  TIMED {                              \
    constructor(__VA_ARGS__, &window); \
    CHECK(window != MPI_WIN_NULL);     \
    MPI_Win_free(&window);             \
  }

ROW(win_create, kAll, 1, 500000) {
  TIME_MAKING(MPI_Win_create, out, 8L * n, 8, MPI_INFO_NULL, WORLD);
}

ROW(win_allocate, kAll, 1, 500000) {
  TIME_MAKING(MPI_Win_allocate, 8L * n, 8, MPI_INFO_NULL, WORLD, &exposed);
}

ROW(win_allocate_shared, kHost, 1, 500000) {
  TIME_MAKING(MPI_Win_allocate_shared, 8L * n, 8, MPI_INFO_NULL, WORLD, &exposed);
}

// Open MPI takes at most 64 regions unless it is told otherwise.
ROW(win_attach, kHost, 1, 32) {
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
  TIMED {
    EACH(i, n) MPI_Win_attach(window, out + 1024 * i, 4096);
    EACH(i, n) MPI_Win_detach(window, out + 1024 * i);
  }
  MPI_Win_free(&window);
}
