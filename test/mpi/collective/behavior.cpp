// Errors, lifetimes, overlapping collectives, threads, and sizes over 2 GiB.
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "mpi/collective/trials.hpp"

namespace {

using test::rank;
using test::size;

MPI_Comm duplicate(bool warm) {
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  if (warm) test::warm_up(comm);
  return comm;
}

void check_sum(MPI_Comm comm, int count, int salt) {
  std::vector<int> values(count, rank + salt);
  OK(MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comm));
  CHECK_EQ(std::count(values.begin(), values.end(), size * (size - 1) / 2 + size * salt), count);
}

void check_bcast(MPI_Comm comm, int count, int root, int salt) {
  std::vector<int> values(count, rank == root ? salt : -1);
  OK(MPI_Bcast(values.data(), count, MPI_INT, root, comm));
  CHECK_EQ(std::count(values.begin(), values.end(), salt), count);
}

void check_message(int error, const char* wanted, int error_class = MPI_ERR_OTHER) {
  CHECK_CLASS(error, error_class);
  char message[MPI_MAX_ERROR_STRING];
  int length = 0;
  OK(MPI_Error_string(error, message, &length));
  CHECK(std::strstr(message, wanted));
}

void add_ints(void* in, void* inout, int* count, MPI_Datatype* type) {
  int bytes = 0;
  OK(MPI_Type_size(*type, &bytes));
  for (int index = 0; index < bytes / int{sizeof(int)} * *count; ++index) {
    static_cast<int*>(inout)[index] += static_cast<int*>(in)[index];
  }
}

}  // namespace

MPI_CASE(behavior, wrong_arguments) {
  std::vector<int> data(2 * size);
  std::vector<int> counts(size, -1);
  int* out = data.data();
  int* in = out + size;
  const MPI_Comm world = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Bcast(out, 1, MPI_INT, size, world), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Bcast(out, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Bcast(out, -1, MPI_INT, 0, world), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Allreduce(out, out, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Allreduce(nullptr, in, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
  CHECK_CLASS(MPI_Reduce(out, in, 1, MPI_INT, MPI_REPLACE, 0, world), MPI_ERR_OP);
  CHECK_CLASS(MPI_Allgather(out + rank, 1, MPI_INT, out, 1, MPI_INT, world), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Alltoall(out, 1, MPI_DATATYPE_NULL, in, 1, MPI_INT, world), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Allgatherv(out, 0, MPI_INT, in, counts.data(), data.data(), MPI_INT, world),
              MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Reduce_scatter(out, in, nullptr, MPI_INT, MPI_SUM, world), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, world), MPI_ERR_TOPOLOGY);
}

MPI_CASE(behavior, unequal_lengths_are_errors_and_leave_the_communicator_usable) {
  const bool last = rank == size - 1;
  for (const bool warm : {false, true}) {
    for (const int count : {2, 500}) {
      MPI_Comm comm = duplicate(warm);
      std::vector<int> data(count * (size + 1) + 1, 5);
      const int shorter = MPI_Bcast(data.data(), count - (last ? 1 : 0), MPI_INT, 0, comm);
      CHECK_CLASS(shorter, last ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
      const int longer = MPI_Bcast(data.data(), count + (last ? 1 : 0), MPI_INT, 0, comm);
      CHECK_CLASS(longer, last ? MPI_ERR_COUNT : MPI_SUCCESS);

      const int sent = count + (last ? 1 : 0);
      const int gathered =
          MPI_Gather(&data[count * size], sent, MPI_INT, data.data(), count, MPI_INT, 0, comm);
      CHECK_CLASS(gathered, rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
      check_sum(comm, count, 1);
      OK(MPI_Comm_free(&comm));
    }
  }
}

MPI_CASE(behavior, nonblocking_truncation_comes_back_from_the_wait) {
  const bool last = rank == size - 1;
  int data[2] = {};
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Ibcast(data, last ? 1 : 2, MPI_INT, 0, MPI_COMM_WORLD, &request));
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), last ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
}

MPI_CASE(behavior, wildcard_receives_do_not_see_collectives) {
  int got = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm comm = duplicate(false);
  OK(MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request));
  check_sum(comm, 1, 100);
  OK(MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, comm));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQ(got, (rank + size - 1) % size);
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(behavior, requests_overlap_and_outlive_their_handles) {
  constexpr int kCalls = 100;
  MPI_Comm comm = duplicate(true);
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  OK(MPI_Type_contiguous(2, MPI_INT, &pair));
  OK(MPI_Type_commit(&pair));
  OK(MPI_Op_create(add_ints, 1, &op));
  int values[kCalls][2];
  MPI_Request requests[kCalls];
  for (int call = 0; call < kCalls; ++call) {
    values[call][0] = call;
    values[call][1] = 1;
    OK(MPI_Iallreduce(MPI_IN_PLACE, values[call], 1, pair, op, comm, &requests[call]));
    if (call % 10 == 0) check_sum(comm, 1, call);
  }
  OK(MPI_Type_free(&pair));
  OK(MPI_Op_free(&op));
  OK(MPI_Comm_free(&comm));
  for (int turn = 0; turn < kCalls; ++turn) {
    const int call = rank % 2 == 0 ? turn : kCalls - 1 - turn;
    OK(MPI_Wait(&requests[call], MPI_STATUS_IGNORE));
    CHECK_EQ(values[call][0], call * size);
    CHECK_EQ(values[call][1], size);
  }
}

MPI_CASE(behavior, persistent_requests_start_in_any_order) {
  int values[2] = {rank == 0 ? 10 : 0, rank == 0 ? 20 : 0};
  MPI_Request requests[2];
  for (const int each : {0, 1}) {
    OK(MPI_Bcast_init(&values[each], 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                      &requests[each]));
  }
  OK(MPI_Start(&requests[rank % 2]));
  OK(MPI_Start(&requests[1 - rank % 2]));
  OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  CHECK_EQ(values[0], 10);
  CHECK_EQ(values[1], 20);
  for (MPI_Request& request : requests) OK(MPI_Request_free(&request));
}

// More of them than there are areas, and long enough to pause in every kind of round.
MPI_CASE(behavior, many_calls_of_all_forms_are_under_way_with_a_late_rank) {
  constexpr int kCalls = 30;
  constexpr int kCounts[] = {1, 50, 3000, 80000};
  MPI_Comm comm = duplicate(false);
  std::vector<std::vector<int>> data(2 * kCalls);
  std::vector<MPI_Request> requests(2 * kCalls);
  for (int call = 0; call < 2 * kCalls; ++call) data[call].resize(kCounts[call % 4]);
  const auto make = [&](int call, auto bcast, auto reduce, auto allreduce, auto... info) {
    int* const values = data[call].data();
    const int count = kCounts[call % 4];
    MPI_Request* const request = &requests[call];
    if (call % 3 == 0) return bcast(values, count, MPI_INT, 0, comm, info..., request);
    if (call % 3 == 1)
      return allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm, info..., request);
    return reduce(rank == 0 ? MPI_IN_PLACE : values, rank == 0 ? values : nullptr, count, MPI_INT,
                  MPI_SUM, 0, comm, info..., request);
  };
  for (int call = 0; call < kCalls; ++call) {
    OK(make(call, MPI_Bcast_init, MPI_Reduce_init, MPI_Allreduce_init, MPI_INFO_NULL));
  }
  for (int turn = 0; turn < 3; ++turn) {
    for (int call = 0; call < 2 * kCalls; ++call) std::ranges::fill(data[call], call + turn + rank);
    if (rank == turn % size) usleep(3000);
    for (int call = 0; call < kCalls; ++call) {
      OK(MPI_Start(&requests[rank % 2 == 0 ? call : kCalls - 1 - call]));
      OK(make(kCalls + call, MPI_Ibcast, MPI_Ireduce, MPI_Iallreduce));
    }
    check_sum(comm, 100, turn);
    OK(MPI_Waitall(2 * kCalls, requests.data(), MPI_STATUSES_IGNORE));
    for (int call = 0; call < 2 * kCalls; ++call) {
      if (call % 3 == 2 && rank != 0) continue;
      const int expected =
          call % 3 == 0 ? call + turn : (call + turn) * size + size * (size - 1) / 2;
      CHECK_EQ(std::ranges::count(data[call], expected), data[call].size());
    }
  }
  for (int call = 0; call < kCalls; ++call) OK(MPI_Request_free(&requests[call]));
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(behavior, a_barrier_moves_messages_meanwhile) {
  MPI_Comm comm = duplicate(true);
  std::vector<int> data(1 << 18, rank);
  MPI_Request request = MPI_REQUEST_NULL;
  const int count = static_cast<int>(data.size());
  if (rank == 0) OK(MPI_Irecv(data.data(), count, MPI_INT, 1, 0, comm, &request));
  if (rank == 1) OK(MPI_Ssend(data.data(), count, MPI_INT, 0, 0, comm));
  OK(MPI_Barrier(comm));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQ(data.back(), rank == 0 ? 1 : rank);
  OK(MPI_Comm_free(&comm));
}

// The late rank makes the others sleep: on its post, or on the room that it has not given back.
MPI_CASE(behavior, roots_run_ahead_of_a_late_rank) {
  MPI_Comm comm = duplicate(true);
  constexpr int kCounts[] = {1, 1, 70, 1, 3000, 1, 20000};
  for (int call = 0; call < 600; ++call) {
    if (call % 100 == 0 && rank == call / 100 % size) usleep(5000);
    check_bcast(comm, call < 300 ? 1 : kCounts[call % 7], call / 150 % size, call);
  }
  for (int call = 0; call < 300; ++call) {
    if (call % 100 == 0 && rank == 0) usleep(5000);
    int sum = call;
    OK(MPI_Reduce(rank == 0 ? MPI_IN_PLACE : &call, &sum, 1, MPI_INT, MPI_SUM, 0, comm));
    CHECK_EQ(sum, rank == 0 ? call * size : call);
  }
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(behavior, more_communicators_than_shared_memory) {
  std::vector<MPI_Comm> comms(40);
  for (MPI_Comm& comm : comms) comm = duplicate(true);
  for (MPI_Comm& comm : comms) {
    check_sum(comm, 100, 3);
    OK(MPI_Comm_free(&comm));
  }
}

// The root frees the communicator and takes memory for another while the last rank has yet to read.
MPI_CASE(behavior, freed_memory_is_not_reused_under_a_reader) {
  for (int cycle = 0; cycle < 35; ++cycle) {
    MPI_Comm all = duplicate(true);
    MPI_Comm early = MPI_COMM_NULL;
    const bool late = rank == size - 1;
    OK(MPI_Comm_split(MPI_COMM_WORLD, late ? 1 : 0, 0, &early));
    if (late) usleep(1000);
    check_bcast(all, 100, 0, cycle);
    OK(MPI_Comm_free(&all));
    test::warm_up(early);
    check_bcast(early, 100, 0, -1);
    OK(MPI_Comm_free(&early));
  }
}

MPI_CASE(shared, every_rank_learns_of_unequal_lengths) {
  MPI_Comm comm = duplicate(true);
  std::vector<int> data(140000 * size);
  for (const int count : {1, 2, 3, 2000, 140000}) {
    for (const int other : {0, 2, 70, 139999}) {
      if (count == other) continue;
      const int own = rank == size - 1 ? other : count;
      const int theirs = count + other - own;
      const int expected = theirs > own ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT;
      CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, data.data(), own, MPI_INT, MPI_SUM, comm), expected);
      CHECK_CLASS(MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, data.data(), own, MPI_INT, comm),
                  expected);
      CHECK_CLASS(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, data.data(), own, MPI_INT, comm),
                  expected);
      const int reduced = MPI_Reduce(data.data(), &data[140000], own, MPI_INT, MPI_SUM, 0, comm);
      if (rank == 0) CHECK_CLASS(reduced, expected);
      check_sum(comm, 2, count);
    }
  }
  OK(MPI_Comm_free(&comm));
}

// Long blocks are read from the sender's memory, where the settings and every datatype allow it.
MPI_CASE(shared, long_blocks_arrive_whichever_way_they_are_copied) {
  constexpr int kCount = 140001;
  MPI_Comm comm = duplicate(true);
  for (const int stride : {1, rank == 1 ? 2 : 1, 1}) {
    test::Words out(kCount * size, stride);
    test::Words in(kCount * size, 1);
    for (int index = 0; index < kCount * size; ++index) out[index] = index * size + rank;
    const auto check_blocks = [&](int first) {
      for (int index = 0; index < kCount * size; ++index) {
        CHECK_EQ(in[index], (first + index % kCount) * size + index / kCount);
      }
    };
    OK(MPI_Alltoall(out.base(), kCount, out.type, in.base(), kCount, in.type, comm));
    check_blocks(rank * kCount);
    OK(MPI_Allgather(out.base(), kCount, out.type, in.base(), kCount, in.type, comm));
    check_blocks(0);
  }
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(shared, a_different_collective_is_named) {
  MPI_Comm comm = duplicate(true);
  int value = 0;
  const int error = rank == 0 ? MPI_Barrier(comm)
                              : MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
  check_message(error, rank == 0 ? "rank 1 is in an allreduce" : "rank 0 is in a barrier");
  check_sum(comm, 1, 0);
  OK(MPI_Comm_free(&comm));
}

// A root posts no data, so another root must not follow its post to any.
MPI_CASE(shared, a_second_root_of_a_reduce_is_named) {
  MPI_Comm comm = duplicate(true);
  for (const int count : {1, 1000}) {
    const std::vector<int> in(count, -1);
    std::vector<int> out(count);
    const int error =
        MPI_Reduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, rank == 1 ? 1 : 0, comm);
    CHECK_CLASS(error, rank < 2 ? MPI_ERR_ROOT : MPI_SUCCESS);
    if (rank < 2)
      check_message(error, rank == 0 ? "rank 1 gives the root 1" : "rank 0 gives the root 0",
                    MPI_ERR_ROOT);
    check_sum(comm, count, 0);
  }
  OK(MPI_Comm_free(&comm));
}

// Each CPU is a NUMA node of the synthetic host. Some ranks take one, and the others stay unbound.
MPI_CASE(bare_levels, ranks_agree_however_they_are_bound) {
  const int launched_as = std::atoi(std::getenv("PMI_RANK"));
  cpu_set_t cpus;
  CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
  std::vector<int> allowed;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) allowed.push_back(cpu);
  }
  if (launched_as % 3 != 2) {
    CPU_ZERO(&cpus);
    CPU_SET(launched_as % 3 == 0 ? allowed.front() : allowed.back(), &cpus);
  }
  CHECK_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
  if (launched_as == 1) usleep(20000);
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
  for (int call = 0; call < size; ++call) {
    check_sum(MPI_COMM_WORLD, 1 + call * 1000, call);
    check_bcast(MPI_COMM_WORLD, 1 + call * 1000, call, call);
  }
  OK(MPI_Finalize());
}

MPI_CASE(bare_misspelt, the_setting_names_what_it_accepts) {
  MPI_Session session = MPI_SESSION_NULL;
  check_message(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session),
                "\"bcast=rign\", but the algorithm must be one of shared, hierarchical, direct, "
                "tree, ring, halving");
}

MPI_CASE(threads, each_on_its_own_communicator) {
  std::vector<MPI_Comm> comms(4);
  for (MPI_Comm& comm : comms) comm = duplicate(false);
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (MPI_Comm& comm : comms) {
    threads.emplace_back([&comm] {
      for (int call = 0; call < 60; ++call) {
        check_sum(comm, call % 5 == 0 ? 20000 : 1, call);
        check_bcast(comm, 1 + call * 50, call % size, call);
        MPI_Request request = MPI_REQUEST_NULL;
        OK(MPI_Ibarrier(comm, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      }
      OK(MPI_Comm_free(&comm));
    });
  }
}

MPI_CASE(huge, allreduce_of_more_than_two_gibibytes) {
  constexpr MPI_Count kCount = (MPI_Count{1} << 31) + 4099;
  constexpr MPI_Count kApart = 1400003;
  test::warm_up(MPI_COMM_WORLD);
  void* memory = mmap(nullptr, kCount, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  madvise(memory, kCount, MADV_HUGEPAGE);  // page faults would take most of the time
  auto* data = static_cast<unsigned char*>(std::memset(memory, 1, kCount));
  for (MPI_Count index = kCount - 1; index >= 0; index -= kApart) data[index] = index % 50 + 2;
  OK(MPI_Allreduce_c(MPI_IN_PLACE, data, kCount, MPI_UNSIGNED_CHAR, MPI_SUM, MPI_COMM_WORLD));
  for (MPI_Count index = kCount - 1; index >= 0; index -= kApart) {
    CHECK_EQ(data[index], (index % 50 + 2) * size);
    data[index] = size;
  }
  CHECK_EQ(data[0], size);
  CHECK_EQ(std::memcmp(data, data + 1, kCount - 1), 0);
  munmap(memory, kCount);
}
