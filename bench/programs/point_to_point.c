// Messages between two ranks. A "fresh" kernel writes each message just before it is sent and
// reads it once it has arrived, as a program would; the others leave their buffers untouched.

#include <stdbool.h>
#include <string.h>

#include "kernels.h"

enum { kWidestWindow = 64, kWindowBytes = 8 << 20, kDeepest = 1 << 14, kLine = 64 };

static MPI_Request requests[kDeepest];

static void write_message(const Work* work, unsigned char* message) {
  memset(message, 1 + work->rank, work->size);
}

void read_message(const Work* work, const unsigned char* message) {
  int wrong = 0;
  for (int i = 0; i < work->size; i += kLine) wrong |= message[i] ^ (2 - work->rank);
  if (wrong != 0) die("a message arrived wrong");
}

static inline void round_trip(const Work* work, bool fresh) {
  for (int sender = 0; sender < 2; ++sender) {
    if (work->rank == sender) {
      if (fresh) write_message(work, work->outgoing);
      MPI_Send(work->outgoing, work->size, MPI_BYTE, 1 - sender, 0, work->comm);
    } else {
      MPI_Recv(work->incoming, work->size, MPI_BYTE, sender, 0, work->comm, MPI_STATUS_IGNORE);
      if (fresh) read_message(work, work->incoming);
    }
  }
}

// The messages in flight at once: as many as fill kWindowBytes, from 2 to kWidestWindow.
static int window_for(long size) {
  const long fitting = kWindowBytes / (size > 0 ? size : 1);
  return fitting > kWidestWindow ? kWidestWindow : fitting < 2 ? 2 : (int)fitting;
}

static inline void window_of_messages(const Work* work, bool both_ways, bool fresh) {
  const int window = window_for(work->size);
  const int other = 1 - work->rank;
  const int receives = both_ways || work->rank == 1 ? window : 0;
  const int sends = both_ways || work->rank == 0 ? window : 0;
  for (long i = 0; i < receives; ++i) {
    MPI_Irecv(work->incoming + i * work->size, work->size, MPI_BYTE, other, 1, work->comm,
              &requests[i]);
  }
  for (long i = 0; i < sends; ++i) {
    unsigned char* message = work->outgoing + (fresh ? i * work->size : 0);
    if (fresh) write_message(work, message);
    MPI_Isend(message, work->size, MPI_BYTE, other, 1, work->comm, &requests[receives + i]);
  }
  MPI_Waitall(receives + sends, requests, MPI_STATUSES_IGNORE);
  for (long i = 0; fresh && i < receives; ++i) read_message(work, work->incoming + i * work->size);
  if (both_ways) return;
  if (work->rank == 1) send_nothing(work->comm, 0);
  if (work->rank == 0) receive_nothing(work->comm, 1);
}

static Reading time_messages(void (*step)(const Work*, long), MPI_Comm comm, const Command* command,
                             int messages) {
  const Work work = prepare_pair(comm, command->size, command->size * window_for(command->size));
  const Reading reading = time_steps(step, &work, command->seconds, messages);
  if (work.rank == 1) read_message(&work, work.incoming);
  return reading;
}

// Defines a kernel whose step is `call` and passes that many messages.
#define MESSAGE_KERNEL(name, call, messages)                              \
  static void name##_step(const Work* work, long turn) {                  \
    (void)turn;                                                           \
    call;                                                                 \
  }                                                                       \
  static Reading name(const Command* command) {                           \
    return time_messages(name##_step, MPI_COMM_WORLD, command, messages); \
  }

MESSAGE_KERNEL(latency, round_trip(work, false), 2)
MESSAGE_KERNEL(latency_fresh, round_trip(work, true), 2)
MESSAGE_KERNEL(stream, window_of_messages(work, false, false), window_for(command->size))
MESSAGE_KERNEL(stream_fresh, window_of_messages(work, false, true), window_for(command->size))
MESSAGE_KERNEL(two_way, window_of_messages(work, true, false), 2 * window_for(command->size))
MESSAGE_KERNEL(two_way_fresh, window_of_messages(work, true, true), 2 * window_for(command->size))

#define FROM_MPI_KERNEL(name)                           \
  static Reading alloc_##name(const Command* command) { \
    use_mpi_memory(true);                               \
    const Reading reading = name(command);              \
    use_mpi_memory(false);                              \
    return reading;                                     \
  }

FROM_MPI_KERNEL(latency)
FROM_MPI_KERNEL(latency_fresh)
FROM_MPI_KERNEL(stream)
FROM_MPI_KERNEL(stream_fresh)

static void send_and_receive(const Work* work) {
  MPI_Sendrecv(work->outgoing, work->size, MPI_BYTE, 1 - work->rank, 0, work->incoming, work->size,
               MPI_BYTE, 1 - work->rank, 0, work->comm, MPI_STATUS_IGNORE);
}

static void exchange_faces(const Work* work) {
  enum { kFaces = 6 };
  for (long face = 0; face < kFaces; ++face) {
    MPI_Irecv(work->incoming + face * work->size, work->size, MPI_BYTE, 1 - work->rank, (int)face,
              work->comm, &requests[face]);
  }
  for (long face = 0; face < kFaces; ++face) {
    MPI_Isend(work->outgoing + face * work->size, work->size, MPI_BYTE, 1 - work->rank, (int)face,
              work->comm, &requests[kFaces + face]);
  }
  MPI_Waitall(2 * kFaces, requests, MPI_STATUSES_IGNORE);
}

MESSAGE_KERNEL(sendrecv, send_and_receive(work), 1)
MESSAGE_KERNEL(halo, exchange_faces(work), 1)

// malloc puts a large block 16 bytes into a page, where some copies are much slower.
static Reading latency_malloc(const Command* command) {
  enum { kOffset = 16 };
  Work work = prepare_pair(MPI_COMM_WORLD, command->size, command->size + kOffset);
  work.outgoing += kOffset;
  work.incoming += kOffset;
  const Reading reading = time_steps(latency_step, &work, command->seconds, 2);
  read_message(&work, work.incoming);
  return reading;
}

Reading latency_within(MPI_Comm comm, const Command* command) {
  return time_messages(latency_step, comm, command, 2);
}

// The size is the number of receives, posted so that each message matches the last one left.
static void matching_step(const Work* work, long turn) {
  (void)turn;
  int* values = (int*)work->incoming;
  if (work->rank == 0) {
    receive_nothing(work->comm, 1);
    for (int tag = 0; tag < work->size; ++tag) MPI_Send(&tag, 1, MPI_INT, 1, tag, work->comm);
    return;
  }
  for (int tag = work->size - 1; tag >= 0; --tag) {
    MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, work->comm, &requests[tag]);
  }
  send_nothing(work->comm, 0);
  MPI_Waitall(work->size, requests, MPI_STATUSES_IGNORE);
  if (values[work->size - 1] != work->size - 1) die("a message matched the wrong receive");
}

static Reading matching(const Command* command) {
  if (command->size < 1 || command->size > kDeepest) die("that depth is out of range");
  const Work work = prepare_pair(MPI_COMM_WORLD, command->size, command->size * (long)sizeof(int));
  return time_steps(matching_step, &work, command->seconds, command->size);
}

static MPI_Datatype every_other_double;

static void vector_step(const Work* work, long turn) {
  (void)turn;
  const int other = 1 - work->rank;
  if (work->rank == 0) MPI_Send(work->outgoing, 1, every_other_double, other, 0, work->comm);
  MPI_Recv(work->incoming, 1, every_other_double, other, 0, work->comm, MPI_STATUS_IGNORE);
  if (work->rank == 1) MPI_Send(work->outgoing, 1, every_other_double, other, 0, work->comm);
}

static Reading vector(const Command* command) {
  const Work work = prepare_pair(MPI_COMM_WORLD, command->size, 2 * command->size);
  MPI_Type_vector(work.size / (int)sizeof(double), 1, 2, MPI_DOUBLE, &every_other_double);
  MPI_Type_commit(&every_other_double);
  const Reading reading = time_steps(vector_step, &work, command->seconds, 2);
  read_message(&work, work.incoming);
  MPI_Type_free(&every_other_double);
  return reading;
}

#ifdef TERN_MPI
static void queue_status_step(const Work* work, long turn) {
  (void)turn;
  MPIX_Queue_figures figures;
  MPIX_Queue_status(work->comm, &figures);
}

// After some traffic, so that the pair has its rings.
static Reading queue_status(const Command* command) {
  const Work work = prepare_pair(MPI_COMM_WORLD, 8, 8);
  for (int i = 0; i < kWidestWindow; ++i) round_trip(&work, false);
  return time_steps(queue_status_step, &work, command->seconds, 1);
}
#endif

const Kernel kPointToPoint[] = {
#ifdef TERN_MPI
    {"queue-status", queue_status},
#endif
    {"latency", latency},
    {"latency-fresh", latency_fresh},
    {"latency-malloc", latency_malloc},
    {"stream", stream},
    {"stream-fresh", stream_fresh},
    {"two-way", two_way},
    {"two-way-fresh", two_way_fresh},
    {"alloc-latency", alloc_latency},
    {"alloc-latency-fresh", alloc_latency_fresh},
    {"alloc-stream", alloc_stream},
    {"alloc-stream-fresh", alloc_stream_fresh},
    {"sendrecv", sendrecv},
    {"halo", halo},
    {"matching", matching},
    {"vector", vector},
    {NULL, NULL},
};
