#include <malloc.h>

#include <thread>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

void in_threads(void (*body)(int thread, MPI_Comm own)) {
  constexpr int kThreads = 4;
  MPI_Comm comms[kThreads];
  for (MPI_Comm& comm : comms) comm = duplicate();
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int index = 0; index < kThreads; ++index) threads.emplace_back(body, index, comms[index]);
  }
  for (MPI_Comm& comm : comms) OK(MPI_Comm_free(&comm));
}

// Also checks that the peers' communicator is this thread's.
void check_owner_and_free(MPI_Comm comm, int thread, const Ranks& members) {
  int heard = thread;
  OK(MPI_Bcast(&heard, 1, MPI_INT, 0, comm));
  CHECK_EQ(heard, thread);
  check_and_free(comm, members);
}

std::size_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void check_flat_memory(int cycles, void (*cycle)()) {
  for (int turn = 0; turn < 1000; ++turn) cycle();
  const std::size_t before = heap_in_use();
  for (int turn = 0; turn < cycles; ++turn) cycle();
  // Less than the smallest allocation for each cycle.
  CHECK(heap_in_use() < before + 200000);
}

}  // namespace

MPI_CASE(threads, constructors_run_side_by_side) {
  in_threads([](int thread, MPI_Comm own) {
    for (int turn = 0; turn < 15; ++turn) {
      MPI_Comm pending = MPI_COMM_NULL;
      MPI_Comm part = MPI_COMM_NULL;
      MPI_Request request = MPI_REQUEST_NULL;
      OK(MPI_Comm_idup(own, &pending, &request));
      OK(MPI_Comm_split(own, rank % 2, 0, &part));
      check_owner_and_free(duplicate(own), thread, every(0));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      check_owner_and_free(pending, thread, every(0));
      check_owner_and_free(part, thread, every(rank % 2, 2));
    }
  });
}

MPI_CASE(threads, a_tag_or_a_parent_tells_group_creations_apart) {
  in_threads([](int thread, MPI_Comm own) {
    MPI_Group group = group_of(every(0));
    for (int turn = 0; turn < 15; ++turn) {
      MPI_Comm made[3];
      OK(MPI_Comm_create_group(MPI_COMM_WORLD, group, thread, &made[0]));
      OK(MPI_Comm_create_group(own, group, 0, &made[1]));
      OK(MPI_Comm_create_from_group(group, std::to_string(thread).c_str(), MPI_INFO_NULL,
                                    MPI_ERRORS_RETURN, &made[2]));
      for (MPI_Comm comm : made) check_owner_and_free(comm, thread, every(0));
    }
    OK(MPI_Group_free(&group));
  });
}

MPI_CASE(limits, a_hundred_thousand_live_communicators) {
  std::vector<MPI_Comm> comms(100000);
  for (MPI_Comm& comm : comms) comm = duplicate();
  for (std::size_t index = 0; index < comms.size(); index += 9973) {
    check_comm(comms[index], every(0));
  }
  for (MPI_Comm& comm : comms) OK(MPI_Comm_free(&comm));
}

MPI_CASE(limits, memory_is_flat_over_a_million_cycles) {
  check_flat_memory(1000000, [] {
    MPI_Comm copy = duplicate(MPI_COMM_SELF);
    OK(MPI_Comm_free(&copy));
  });
}

MPI_CASE(limits, every_constructor_gives_its_memory_back) {
  check_flat_memory(10000, [] {
    MPI_Comm made[5];
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Comm_idup(MPI_COMM_WORLD, &made[0], &request));
    OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &made[1]));
    OK(MPI_Intercomm_create(made[1], 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &made[2]));
    OK(MPI_Intercomm_merge(made[2], 0, &made[3]));
    MPI_Group group = group_of(every(0));
    OK(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &made[4]));
    OK(MPI_Group_free(&group));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (MPI_Comm& comm : made) OK(MPI_Comm_free(&comm));
  });
}
