// What the hardware and the kernel allow, with no MPI: floors KERNEL SIZE [SECONDS]

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"
#include "cuda.h"

static void bind_to_nth(const cpu_set_t* allowed, int nth) {
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, allowed) || nth-- > 0) continue;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    return;
  }
}

// Half a round trip, with `echo` running for ever in a second process on another core.
static Reading time_against(void (*echo)(void*), double (*batch)(long, void*), void* context,
                            double seconds) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  if (CPU_COUNT(&allowed) < 2) die("this needs two CPUs");
  const pid_t child = fork();
  if (child < 0) die("cannot fork");
  bind_to_nth(&allowed, child == 0);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    echo(context);
  }
  Reading reading = time_batches(batch, context, seconds);
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  sched_setaffinity(0, sizeof allowed, &allowed);
  reading.value /= 2;
  return reading;
}

// The counters publish nothing but themselves, so every access is relaxed.
typedef struct {
  _Alignas(128) atomic_long ping;  // written by the parent
  _Alignas(128) atomic_long pong;  // written by the child
} Lines;

static void await(atomic_long* counter, long value) {
  while (atomic_load_explicit(counter, memory_order_relaxed) != value) continue;
}

static void echo_line(void* context) {
  Lines* lines = context;
  for (long turn = 1;; ++turn) {
    await(&lines->ping, turn);
    atomic_store_explicit(&lines->pong, turn, memory_order_relaxed);
  }
}

static double batch_of_lines(long count, void* context) {
  Lines* lines = context;
  const long first = atomic_load_explicit(&lines->ping, memory_order_relaxed) + 1;
  const double start = now();
  for (long turn = first; turn < first + count; ++turn) {
    atomic_store_explicit(&lines->ping, turn, memory_order_relaxed);
    await(&lines->pong, turn);
  }
  return now() - start;
}

static Reading cache_line(const Command* command) {
  Lines* lines =
      mmap(NULL, sizeof *lines, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (lines == MAP_FAILED) die("out of memory");
  const Reading reading = time_against(echo_line, batch_of_lines, lines, command->seconds);
  munmap(lines, sizeof *lines);
  return reading;
}

typedef struct {
  size_t size;
  char* bytes;  // twice the size
  int near_end;
  int far_end;
} Buffer;

static Buffer allocate(long size) {
  const Buffer buffer = {size, size > 0 ? malloc(2 * size) : NULL, -1, -1};
  if (buffer.bytes == NULL) die("cannot allocate that size");
  memset(buffer.bytes, 1, 2 * size);
  return buffer;
}

static double batch_of_copies(long count, void* context) {
  const Buffer* buffer = context;
  void* (*volatile copy)(void*, const void*, size_t) = memcpy;  // Not to be optimised away.
  const double start = now();
  for (long i = 0; i < count; ++i) copy(buffer->bytes + buffer->size, buffer->bytes, buffer->size);
  return now() - start;
}

static Reading memory_copy(const Command* command) {
  Buffer buffer = allocate(command->size);
  const Reading reading = time_batches(batch_of_copies, &buffer, command->seconds);
  free(buffer.bytes);
  return reading;
}

static double batch_of_clock_readings(long count, void* context) {
  (void)context;
  const double start = now();
  for (long i = 1; i < count; ++i) now();
  return now() - start;
}

static Reading clock_reading(const Command* command) {
  return time_batches(batch_of_clock_readings, NULL, command->seconds);
}

typedef struct {
  Buffer buffer;
  int file;
  bool writes;
} Access;

static double batch_of_accesses(long count, void* context) {
  const Access* access = context;
  const Buffer* buffer = &access->buffer;
  const double start = now();
  for (long i = 0; i < count; ++i) {
    const ssize_t moved = access->writes ? pwrite(access->file, buffer->bytes, buffer->size, 0)
                                         : pread(access->file, buffer->bytes, buffer->size, 0);
    if (moved != (ssize_t)buffer->size) die("cannot use a file in $TMPDIR");
  }
  return now() - start;
}

static Reading file_access(const Command* command) {
  char path[4096];
  Access access = {allocate(command->size), make_temporary(path, sizeof path), true};
  unlink(path);
  batch_of_accesses(1, &access);
  access.writes = strcmp(command->kernel, "pwrite") == 0;
  const Reading reading = time_batches(batch_of_accesses, &access, command->seconds);
  close(access.file);
  free(access.buffer.bytes);
  return reading;
}

static void send_all(int end, const Buffer* buffer) {
  if (send(end, buffer->bytes, buffer->size, 0) != (ssize_t)buffer->size) die("cannot send");
}

// Spins, as an MPI library would.
static void receive_all(int end, const Buffer* buffer) {
  for (size_t done = 0; done < buffer->size;) {
    const ssize_t got = recv(end, buffer->bytes + done, buffer->size - done, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN)) die("cannot receive");
    if (got > 0) done += got;
  }
}

static void echo_socket(void* context) {
  const Buffer* buffer = context;
  for (;;) {
    receive_all(buffer->far_end, buffer);
    send_all(buffer->far_end, buffer);
  }
}

static double batch_of_round_trips(long count, void* context) {
  const Buffer* buffer = context;
  const double start = now();
  for (long i = 0; i < count; ++i) {
    send_all(buffer->near_end, buffer);
    receive_all(buffer->near_end, buffer);
  }
  return now() - start;
}

static Reading bare_socket(const Command* command) {
  Buffer buffer = allocate(command->size);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  buffer.near_end = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, length) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, (struct sockaddr*)&address, &length) != 0 ||
      connect(buffer.near_end, (struct sockaddr*)&address, length) != 0) {
    die("cannot connect over loopback");
  }
  buffer.far_end = accept(listener, NULL, NULL);
  const int on = 1;
  setsockopt(buffer.near_end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(buffer.far_end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const Reading reading =
      time_against(echo_socket, batch_of_round_trips, &buffer, command->seconds);
  close(listener);
  close(buffer.near_end);
  close(buffer.far_end);
  free(buffer.bytes);
  return reading;
}

static Reading round_trip(const Command* command) {
  Reading reading = bare_socket(command);
  reading.value *= 2;
  return reading;
}

typedef struct {
  Memory other_end;
  size_t bytes;
} GpuCopy;

// Half of a copy to a device buffer and one back, each waited for. It takes four buffers, as two
// ranks do, since the GPU's cache would hold two.
static double batch_of_gpu_copies(long count, void* context) {
  const GpuCopy* copy = context;
  unsigned char* const own[] = {gpu_buffer(kDevice, 0, 0), gpu_buffer(kDevice, 1, 0)};
  unsigned char* const other[] = {gpu_buffer(copy->other_end, 2, 0),
                                  gpu_buffer(copy->other_end, 3, 0)};
  const double start = now();
  for (long turn = 0; turn < count; ++turn) {
    gpu_copy(own[1], other[0], copy->bytes);
    gpu_copy(other[1], own[0], copy->bytes);
  }
  return (now() - start) / 2;
}

static Reading device_copy(const Command* command) {
  return time_batches(batch_of_gpu_copies, &(GpuCopy){kDevice, command->size}, command->seconds);
}

static Reading pinned_copy(const Command* command) {
  return time_batches(batch_of_gpu_copies, &(GpuCopy){kPinned, command->size}, command->seconds);
}

int main(int argc, char** argv) {
  (void)argc;
  const Kernel kernels[] = {{"cache-line", cache_line},   {"memcpy", memory_copy},
                            {"socket", bare_socket},      {"device-copy", device_copy},
                            {"pinned-copy", pinned_copy}, {"clock", clock_reading},
                            {"pread", file_access},       {"pwrite", file_access},
                            {"round-trip", round_trip},   {NULL, NULL}};
  const Kernel* const tables[] = {kernels, NULL};
  follow_arguments(argv + 1, tables, 0, "no MPI");
  return 0;
}
