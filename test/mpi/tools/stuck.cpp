// Jobs that get stuck, for test_hangs.py. Each rank says "ready" before it does.

#include <unistd.h>

#include <cstdio>
#include <thread>
#include <vector>

#include "harness/cases.hpp"

namespace {

using test::rank;
using test::size;

constexpr int kLong = 1 << 20;

void ready() { std::puts("ready"); }

void receive(int source, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  OK(MPI_Recv(nullptr, 0, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE));
}

void send(int destination, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  OK(MPI_Send(nullptr, 0, MPI_INT, destination, tag, comm));
}

bool told_to_go_on() { return access("go", F_OK) == 0; }

void compute() {
  while (!told_to_go_on()) {
  }
}

void doze() {
  while (!told_to_go_on()) usleep(20000);
}

}  // namespace

MPI_CASE(stuck, ring) {
  ready();
  receive((rank + 1) % size, 7);
}

MPI_CASE(stuck, distinct_tags) {
  ready();
  if (rank == 0) doze();
  receive(0, rank);
}

MPI_CASE(stuck, near_misses) {
  MPI_Comm other = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &other));
  OK(MPI_Comm_set_name(other, "a b\n\x1b[2J%0a{}"));
  if (rank == 0) {
    send(1, 8);
    send(1, 8);
    send(2, 7, other);
  }
  ready();
  rank == 0 ? doze() : receive(0, 7);
}

// After enough calls to be in shared memory.
MPI_CASE(stuck, absentee) {
  int sum = 0;
  for (int round = 0; round <= 10; ++round) {
    if (round == 10) ready();
    if (round == 10 && rank == 2) compute();
    OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  }
}

// The root has passed the broadcast, and only rank 2 has not reached it.
MPI_CASE(stuck, passed_and_absent) {
  ready();
  if (rank == 2) receive(3, 1);
  OK(MPI_Bcast(nullptr, 0, MPI_INT, 0, MPI_COMM_WORLD));
  int value = 0;
  OK(MPI_Gather(&value, 1, MPI_INT, std::vector<int>(size).data(), 1, MPI_INT, 3, MPI_COMM_WORLD));
  doze();
}

MPI_CASE(stuck, different_collectives) {
  int value = 0;
  ready();
  OK(rank == 0 ? MPI_Bcast(&value, 1, MPI_INT, 1, MPI_COMM_WORLD)
               : MPI_Scatter(nullptr, 0, MPI_INT, &value, 1, MPI_INT, 0, MPI_COMM_WORLD));
}

MPI_CASE(stuck, many_calls) {
  MPI_Request requests[2];
  int flag = 0;
  std::vector<char> data(kLong);
  ready();
  if (rank == 0) OK(MPI_Probe(1, 10, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  if (rank == 1 || rank == 2 || rank == 3) {
    OK(MPI_Irecv(nullptr, 0, MPI_INT, 6, 11, MPI_COMM_WORLD, &requests[0]));
    OK(MPI_Isend(data.data(), kLong, MPI_BYTE, 0, 12, MPI_COMM_WORLD, &requests[1]));
  }
  if (rank == 1) OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  if (rank == 2) OK(MPI_Waitany(2, requests, &flag, MPI_STATUS_IGNORE));
  if (rank == 5) {
    OK(MPI_Ibarrier(MPI_COMM_WORLD, requests));
    OK(MPI_Wait(requests, MPI_STATUS_IGNORE));
  }
  while (rank == 3 || rank == 4) {
    OK(rank == 3
           ? MPI_Test(requests, &flag, MPI_STATUS_IGNORE)
           : MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE));
    usleep(1000);
  }
  doze();
}

// Rank 0 holds its own lock, and neither posts nor completes.
MPI_CASE(stuck, one_sided) {
  int* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group first = MPI_GROUP_NULL;
  const int zero = 0;
  OK(MPI_Win_allocate(4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &win));
  OK(MPI_Win_set_name(win, "grid"));
  OK(MPI_Win_get_group(win, &all));
  OK(MPI_Group_incl(all, 1, &zero, &first));
  if (rank == 0) OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  ready();
  if (rank == 1 || rank == 4) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    OK(MPI_Win_unlock(0, win));
  } else if (rank == 2) {
    OK(MPI_Win_start(first, 0, win));
    OK(MPI_Win_complete(win));
  } else if (rank == 3) {
    OK(MPI_Win_post(first, 0, win));
    OK(MPI_Win_wait(win));
  }
  doze();
}

MPI_CASE(stuck, busy) {
  ready();
  for (int stop = 0; stop == 0;) {
    stop = told_to_go_on() ? 1 : 0;
    OK(MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD));
    OK(MPI_Sendrecv(nullptr, 0, MPI_INT, 1 - rank, 0, nullptr, 0, MPI_INT, 1 - rank, 0,
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
}

MPI_CASE(stuck, parent_and_child) {
  MPI_Comm other = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&other));
  if (other == MPI_COMM_NULL) {
    const char* words[] = {"stuck", "parent_and_child", nullptr};
    OK(MPI_Comm_spawn(test::program, const_cast<char**>(words), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                      &other, MPI_ERRCODES_IGNORE));
  }
  ready();
  receive(0, 3, other);
}

MPI_CASE(bare_stuck, unreceived_bsend) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  if (rank == 0)
    OK(MPI_Bsend(std::vector<char>(kLong).data(), kLong, MPI_BYTE, 1, 4, MPI_COMM_WORLD));
  ready();
  OK(MPI_Finalize());
}

MPI_CASE(stuck, fence) {
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_create(nullptr, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  ready();
  if (rank == 2) receive(0, 1);
  OK(MPI_Win_fence(0, win));
}

// With a small budget.
MPI_CASE(stuck, beyond_the_budget) {
  const std::vector<char> data(1000);
  ready();
  for (;;) OK(MPI_Send(data.data(), 1000, MPI_BYTE, 1 - rank, 5, MPI_COMM_WORLD));
}

MPI_CASE(bare_stuck, skipped_barrier) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  ready();
  if (rank != 0) OK(MPI_Barrier(MPI_COMM_WORLD));
  OK(MPI_Finalize());
}

// The last has a handle far beyond the first ones.
MPI_CASE(stuck, among_many_communicators) {
  MPI_Comm last = MPI_COMM_NULL;
  for (int count = 0; count < 17000; ++count) OK(MPI_Comm_dup(MPI_COMM_SELF, &last));
  send(0, 8, last);
  ready();
  receive(0, 7, last);
}

MPI_CASE(threads_stuck, three_receives) {
  ready();
  std::thread first([] { receive(1 - rank, 1); });
  std::thread second([] { OK(MPI_Probe(1 - rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE)); });
  receive(1 - rank, 3);
  first.join();
  second.join();
}
