// Point-to-point calls and sets of requests. n counts doubles, or requests.

#include "wide.h"

// A round trip of n doubles.
#define TIME_ROUND_TRIP(send, receive) \
  fill(n);                             \
  TIMED {                              \
    if (rank == 0) (send);             \
    receive;                           \
    if (rank == 1) (send);             \
  }                                    \
  RECEIVED(n, value(next, i))

#define SENT out, n, MPI_DOUBLE, next, 0, WORLD
#define AWAITED in, n, MPI_DOUBLE, next, 0, WORLD

ROW(p2p_send, kPair, 1, 500000) { TIME_ROUND_TRIP(MPI_Send(SENT), MPI_Recv(AWAITED, IGNORE)); }
ROW(p2p_ssend, kPair, 1, 500000) { TIME_ROUND_TRIP(MPI_Ssend(SENT), MPI_Recv(AWAITED, IGNORE)); }

ROW(p2p_bsend, kPair, 1, 100000) {
  int room = 4 * (8 * n + MPI_BSEND_OVERHEAD);
  void* buffer = scratch(room);
  MPI_Buffer_attach(buffer, room);
  TIME_ROUND_TRIP(MPI_Bsend(SENT), MPI_Recv(AWAITED, IGNORE));
  MPI_Buffer_detach(&buffer, &room);
}

// Each receive is posted before the message that lets the other rank send.
ROW(p2p_rsend, kPair, 1, 100000) {
  fill(n);
  TIMED {
    MPI_Request request;
    MPI_Irecv(AWAITED, &request);
    MPI_Sendrecv(NULL, 0, MPI_BYTE, next, 1, NULL, 0, MPI_BYTE, next, 1, WORLD, IGNORE);
    MPI_Rsend(SENT);
    MPI_Wait(&request, IGNORE);
  }
  RECEIVED(n, value(next, i));
}

static void receive_probed(void) {
  MPI_Status status;
  int count;
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  MPI_Recv(in, count, MPI_DOUBLE, status.MPI_SOURCE, status.MPI_TAG, WORLD, IGNORE);
}

static void receive_matched(int n) {
  MPI_Message message;
  for (int found = 0; !found;) MPI_Improbe(MPI_ANY_SOURCE, 0, WORLD, &found, &message, IGNORE);
  MPI_Mrecv(in, n, MPI_DOUBLE, &message, IGNORE);
}

static void receive_by_tests(int n) {
  MPI_Request request;
  MPI_Irecv(AWAITED, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, IGNORE);
}

ROW(p2p_probe, kPair, 1, 100000) { TIME_ROUND_TRIP(MPI_Send(SENT), receive_probed()); }
ROW(p2p_improbe, kPair, 1, 100000) { TIME_ROUND_TRIP(MPI_Send(SENT), receive_matched(n)); }
ROW(p2p_test, kPair, 1, 100000) { TIME_ROUND_TRIP(MPI_Send(SENT), receive_by_tests(n)); }

ROW(p2p_sendrecv, kPair, 1, 500000) {
  fill(n);
  TIMED MPI_Sendrecv(out, n, MPI_DOUBLE, next, 0, AWAITED, IGNORE);
  RECEIVED(n, value(next, i));
}

ROW(p2p_replace, kPair, 1, 500000) {
  int holder = rank;
  fill(n);
  TIMED {
    MPI_Sendrecv_replace(out, n, MPI_DOUBLE, next, 0, next, 0, WORLD, IGNORE);
    holder ^= 1;
  }
  EACH(i, n) CHECK(out[i] == value(holder, i));
}

static void time_face(int n, int axis) {
  const MPI_Datatype face = face_of_cube(n, axis, 1);
  fill((long)n * n * n);
  TIMED MPI_Sendrecv(out, 1, face, next, 0, in, 1, face, next, 0, WORLD, IGNORE);
  EACH(i, n * n) {
    const long at = index_in_face(n, axis, 1, i);
    CHECK(in[at] == value(next, at));
  }
}

ROW(p2p_face_y, kPair, 4, 100) { time_face(n, 1); }
ROW(p2p_face_z, kPair, 4, 100) { time_face(n, 2); }

ROW(p2p_self, kLocal, 8, 4000000, memcpy) {
  fill(n / 8 + 1);
  TIMED MPI_Sendrecv(out, n, MPI_BYTE, 0, 0, in, n, MPI_BYTE, 0, 0, WORLD, IGNORE);
  RECEIVED(n / 8, value(0, i));
}

ROW(p2p_proc_null, kLocal, 1, 1) {
  MPI_Status status;
  TIMED {
    MPI_Send(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &status);
  }
  CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
}

ROW(p2p_iprobe_nothing, kLocal, 1, 1) {
  int found;
  TIMED MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, IGNORE);
  CHECK(!found);
}

#ifdef HAS_MPI_4
ROW(p2p_isendrecv, kPair, 1, 100000) {
  fill(n);
  TIMED {
    MPI_Request request;
    MPI_Isendrecv(out, n, MPI_DOUBLE, next, 0, AWAITED, &request);
    MPI_Wait(&request, IGNORE);
  }
  RECEIVED(n, value(next, i));
}

ROW(p2p_partitioned, kPair, 1, 20000) {
  enum { kParts = 8 };
  MPI_Request both[2];
  fill(kParts * n);
  MPI_Psend_init(out, kParts, n, MPI_DOUBLE, next, 0, WORLD, MPI_INFO_NULL, &both[0]);
  MPI_Precv_init(in, kParts, n, MPI_DOUBLE, next, 0, WORLD, MPI_INFO_NULL, &both[1]);
  TIMED {
    MPI_Startall(2, both);
    EACH(part, kParts) MPI_Pready(part, both[0]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
  }
  RECEIVED(kParts * n, value(next, i));
  EACH(i, 2) MPI_Request_free(&both[i]);
}
#endif

// n receives and n sends of a double, which `complete` finishes.
#define TIME_SET(complete)                                                     \
  ARRAY(MPI_Request, set, 2 * n);                                              \
  fill(n);                                                                     \
  TIMED {                                                                      \
    EACH(i, n) MPI_Irecv(in + i, 1, MPI_DOUBLE, next, i, WORLD, &set[i]);      \
    EACH(i, n) MPI_Isend(out + i, 1, MPI_DOUBLE, next, i, WORLD, &set[n + i]); \
    complete;                                                                  \
  }                                                                            \
  RECEIVED(n, value(next, i))

ROW(req_waitall, kPair, 1, 2000) { TIME_SET(MPI_Waitall(2 * n, set, MPI_STATUSES_IGNORE)); }
ROW(req_waitany, kPair, 1, 1000) {
  TIME_SET(EACH(i, 2 * n) MPI_Waitany(2 * n, set, &(int){0}, IGNORE));
}

ROW(req_waitsome, kPair, 1, 2000) {
  ARRAY(int, which, 2 * n);
  TIME_SET(for (int done = 0; done != MPI_UNDEFINED;)
               MPI_Waitsome(2 * n, set, &done, which, MPI_STATUSES_IGNORE));
}

ROW(req_testall, kPair, 1, 2000) {
  TIME_SET(for (int done = 0; !done;) MPI_Testall(2 * n, set, &done, MPI_STATUSES_IGNORE));
}

ROW(req_startall, kPair, 1, 2000) {
  ARRAY(MPI_Request, set, 2 * n);
  fill(n);
  EACH(i, n) MPI_Recv_init(in + i, 1, MPI_DOUBLE, next, i, WORLD, &set[i]);
  EACH(i, n) MPI_Send_init(out + i, 1, MPI_DOUBLE, next, i, WORLD, &set[n + i]);
  TIMED {
    MPI_Startall(2 * n, set);
    MPI_Waitall(2 * n, set, MPI_STATUSES_IGNORE);
  }
  RECEIVED(n, value(next, i));
  EACH(i, 2 * n) MPI_Request_free(&set[i]);
}

// The messages are received last first.
ROW(req_unexpected, kPair, 2, 2000) {
  ARRAY(MPI_Request, set, n);
  fill(n);
  TIMED {
    EACH(i, n) MPI_Isend(out + i, 1, MPI_DOUBLE, next, i, WORLD, &set[i]);
    for (int i = n - 1; i >= 0; --i) MPI_Recv(in + i, 1, MPI_DOUBLE, next, i, WORLD, IGNORE);
    MPI_Waitall(n, set, MPI_STATUSES_IGNORE);
  }
  RECEIVED(n, value(next, i));
}

// Receives that nothing matches, and room for one more request.
static MPI_Request* post_idle(int n) {
  ARRAY(MPI_Request, set, n + 1);
  EACH(i, n) MPI_Irecv(in + 1 + i, 1, MPI_DOUBLE, 0, 1 + i, MPI_COMM_SELF, &set[i]);
  return set;
}

static void cancel(int n, MPI_Request* set) {
  EACH(i, n) {
    MPI_Status status;
    int cancelled;
    MPI_Cancel(&set[i]);
    MPI_Wait(&set[i], &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
  }
}

#define TIME_IDLE(test)                  \
  MPI_Request* const set = post_idle(n); \
  int done = 1;                          \
  TIMED test;                            \
  CHECK(done == 0);                      \
  cancel(n, set)

ROW(req_idle_test, kLocal, 1, 1) { TIME_IDLE(MPI_Test(set, &done, IGNORE)); }
ROW(req_idle_testany, kLocal, 2, 5000) { TIME_IDLE(MPI_Testany(n, set, &(int){0}, &done, IGNORE)); }
ROW(req_idle_testall, kLocal, 2, 5000) {
  TIME_IDLE(MPI_Testall(n, set, &done, MPI_STATUSES_IGNORE));
}

ROW(req_idle_testsome, kLocal, 2, 5000) {
  ARRAY(int, which, n);
  TIME_IDLE(MPI_Testsome(n, set, &done, which, MPI_STATUSES_IGNORE));
}

ROW(req_idle_waitsome, kLocal, 2, 5000) {
  MPI_Request* const set = post_idle(n);
  ARRAY(int, which, n + 1);
  int done;
  TIMED {
    MPI_Irecv(in, 1, MPI_DOUBLE, 0, 0, WORLD, &set[n]);
    MPI_Send(out, 1, MPI_DOUBLE, 0, 0, WORLD);
    MPI_Waitsome(n + 1, set, &done, which, MPI_STATUSES_IGNORE);
    CHECK(done == 1 && which[0] == n);
  }
  cancel(n, set);
}

ROW(req_cancel, kLocal, 1, 1000) {
  MPI_Request* const set = post_idle(n);
  TIMED {
    cancel(n, set);
    EACH(i, n) MPI_Irecv(in + i, 1, MPI_DOUBLE, 0, i, MPI_COMM_SELF, &set[i]);
  }
  cancel(n, set);
}

ROW(req_init_free, kLocal, 1, 2000) {
  ARRAY(MPI_Request, set, n);
  TIMED {
    EACH(i, n) MPI_Send_init(out + i, 1, MPI_DOUBLE, next, i, WORLD, &set[i]);
    EACH(i, n) MPI_Request_free(&set[i]);
  }
  CHECK(set[0] == MPI_REQUEST_NULL);
}

static int query(void* state, MPI_Status* status) {
  status->MPI_TAG = *(int*)state;
  return MPI_SUCCESS;
}

static int forget(void* state) { return state == NULL; }
static int refuse(void* state, int complete) { return state == NULL && !complete; }

ROW(req_generalized, kLocal, 1, 1) {
  MPI_Status status;
  TIMED {
    MPI_Request request;
    MPI_Grequest_start(query, forget, refuse, &n, &request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
  }
  CHECK(status.MPI_TAG == n);
}
