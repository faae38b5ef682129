// Programs that cannot go on until sends that the budget holds have gone.

#include <unistd.h>

#include <array>
#include <string>
#include <thread>

#include "mpi/pt2pt/messages.hpp"

namespace test {
namespace {

constexpr int kRecordTag = 1;
constexpr int kDoneTag = 2;
constexpr int kRecordInts = 2500;
constexpr int kRecordsBeyondBudget = 4500;  // 45 MB

using Record = std::array<int, kRecordInts>;

int send_record(int number, int to) {
  Record record;
  record.front() = record.back() = number;
  return MPI_Send(record.data(), kRecordInts, MPI_INT, to, kRecordTag, MPI_COMM_WORLD);
}

void send_records(int to, int count = kRecordsBeyondBudget) {
  for (int number = 0; number < count; ++number) OK(send_record(number, to));
}

void receive_records(int from, int count = kRecordsBeyondBudget) {
  Record record;
  for (int number = 0; number < count; ++number) {
    OK(MPI_Recv(record.data(), kRecordInts, MPI_INT, from, kRecordTag, MPI_COMM_WORLD,
                MPI_STATUS_IGNORE));
    CHECK(record.front() == number && record.back() == number);
  }
}

void say_done(int to) { OK(MPI_Send(nullptr, 0, MPI_INT, to, kDoneTag, MPI_COMM_WORLD)); }

void hear_done(int from) {
  OK(MPI_Recv(nullptr, 0, MPI_INT, from, kDoneTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

void probe_until_done(int from) {
  for (int found = 0; found == 0;) {
    OK(MPI_Iprobe(from, kDoneTag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
  }
  hear_done(from);
}

void test_until_done(int from) {
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Irecv(nullptr, 0, MPI_INT, from, kDoneTag, MPI_COMM_WORLD, &request));
  for (int done = 0; done == 0; usleep(100)) OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
}

// Rank 1 floods rank 0, and word of its end goes by way of every other rank.
void flood_round_a_cycle(void (*await)(int), bool from_anyone) {
  if (rank == 1) {
    send_records(0);
  } else {
    await(from_anyone ? MPI_ANY_SOURCE : previous_rank());
  }
  rank != 0 ? say_done(next_rank()) : receive_records(1);
}

// Rank 1 sends until it fails, while rank 0 waits for word of that. Nothing that went is lost.
void flood_until_refused(void (*await)(int), const char* cause, int at_least) {
  int sent = 0;
  if (rank == 1) {
    int error = MPI_SUCCESS;
    while ((error = send_record(sent, 0)) == MPI_SUCCESS) ++sent;
    CHECK_CLASS(error, MPI_ERR_NO_MEM);
    std::string text(MPI_MAX_ERROR_STRING, '\0');
    int length = 0;
    OK(MPI_Error_string(error, text.data(), &length));
    for (const char* part :
         {"rank 1 must finish", "before rank 0", "TERN_UNEXPECTED_LIMIT", cause}) {
      CHECK(text.find(part) != std::string::npos);
    }
    CHECK(sent >= at_least);
    MPI_Request word = MPI_REQUEST_NULL;
    OK(MPI_Issend(nullptr, 0, MPI_INT, 0, kDoneTag, MPI_COMM_WORLD, &word));
    OK(MPI_Wait(&word, MPI_STATUS_IGNORE));
    OK(MPI_Ssend(&sent, 1, MPI_INT, 0, kDoneTag, MPI_COMM_WORLD));
  } else {
    await(1);
    OK(MPI_Recv(&sent, 1, MPI_INT, 1, kDoneTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    receive_records(1, sent);
  }
}

}  // namespace

// A budget stays grown, so each of these has a job of its own.
MPI_CASE(held_collective, short_sends_ahead_of_an_all_to_all) {
  constexpr long kSends = 400000;
  for (long value = 0; value < kSends; ++value) {
    OK(MPI_Send(&value, 1, MPI_LONG, next_rank(), kRecordTag, MPI_COMM_WORLD));
  }
  std::vector<int> counts(size);
  OK(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD));
  for (long got = -1, value = 0; value < kSends; ++value) {
    OK(MPI_Recv(&got, 1, MPI_LONG, previous_rank(), kRecordTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_EQ(got, value);
  }
}

MPI_CASE(held_cycle, of_blocking_receives) { flood_round_a_cycle(hear_done, false); }

MPI_CASE(held_wildcards, cycle_of_receives_from_anyone) { flood_round_a_cycle(hear_done, true); }

MPI_CASE(held_polling, cycle_of_probes_and_tests) {
  flood_round_a_cycle(rank % 2 == 0 ? probe_until_done : test_until_done, true);
}

MPI_CASE(threads_held, cycle_through_a_thread_that_does_not_poll) {
  std::jthread bystander([] { hear_done(rank); });
  usleep(10000);
  flood_round_a_cycle(hear_done, false);
  say_done(rank);
}

// With gaps in the data, and the last is received first, through the queue's index.
MPI_CASE(held_nonblocking, sends_are_completed_ahead_of_a_barrier) {
  constexpr int kSends = 6000;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(kRecordInts / 50, 50, 100, MPI_INT, &spaced));
  OK(MPI_Type_commit(&spaced));
  std::vector<int> data(kSends + 2 * kRecordInts);
  for (std::size_t place = 0; place < data.size(); ++place) data[place] = static_cast<int>(place);
  std::vector<MPI_Request> sends(kSends);
  for (int tag = 0; tag < kSends; ++tag) {
    OK(MPI_Isend(&data[tag], 1, spaced, next_rank(), tag, MPI_COMM_WORLD, &sends[tag]));
  }
  OK(MPI_Probe(previous_rank(), kSends - 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  MPI_Message last = MPI_MESSAGE_NULL;
  OK(MPI_Mprobe(previous_rank(), kSends - 1, MPI_COMM_WORLD, &last, MPI_STATUS_IGNORE));
  OK(MPI_Waitall(kSends, sends.data(), MPI_STATUSES_IGNORE));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  Record got;
  for (int tag = kSends; tag-- > 0;) {
    OK(last != MPI_MESSAGE_NULL
           ? MPI_Mrecv(got.data(), kRecordInts, MPI_INT, &last, MPI_STATUS_IGNORE)
           : MPI_Recv(got.data(), kRecordInts, MPI_INT, previous_rank(), tag, MPI_COMM_WORLD,
                      MPI_STATUS_IGNORE));
    CHECK(got.front() == tag && got.back() == tag + 2 * kRecordInts - 51);
  }
  OK(MPI_Type_free(&spaced));
}

// These run with a budget of 1 MiB.
MPI_CASE(held_limit, a_blocked_receiver_fails_the_send) {
  flood_until_refused(hear_done, "raise or unset", 100);
}

MPI_CASE(held_limit, so_does_one_that_polls) {
  flood_until_refused(probe_until_done, "raise or unset", 100);
}

// Only a wait that names its rank makes the send fail; any other would hang here.
MPI_CASE(held_limit, so_does_one_that_waits_for_a_partitioned_transfer) {
  for (const int source : {0, 1}) {
    int sent = 0;
    while (rank == 1 && send_record(sent, 0) == MPI_SUCCESS) ++sent;
    int word = rank;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == source) {
      OK(MPI_Psend_init(&word, 1, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                        &request));
    } else {
      OK(MPI_Precv_init(&word, 1, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
    }
    OK(MPI_Start(&request));
    if (rank == source) OK(MPI_Pready(0, request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Request_free(&request));
    CHECK_EQ(word, source);
    OK(MPI_Bcast(&sent, 1, MPI_INT, 1, MPI_COMM_WORLD));
    if (rank == 0) receive_records(1, sent);
  }
}

MPI_CASE(held_limit, so_does_one_that_waits_for_the_senders_lock) {
  void* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_allocate(1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window));
  if (rank == 1) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
    OK(MPI_Win_flush(0, window));
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  int sent = 0;
  while (rank == 1 && send_record(sent, 0) == MPI_SUCCESS) ++sent;
  if (rank == 0) OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
  OK(MPI_Win_unlock(0, window));
  OK(MPI_Bcast(&sent, 1, MPI_INT, 1, MPI_COMM_WORLD));
  if (rank == 0) receive_records(1, sent);
  OK(MPI_Win_free(&window));
}

MPI_CASE(held_limit, a_send_to_self_fails) {
  int sent = 0;
  while (send_record(sent, rank) == MPI_SUCCESS) ++sent;
  CHECK(sent > 100 && sent < 110);
  receive_records(rank, sent);
}

// The last rank computes for longer than the patience. Rank 0 might be waiting for rank 1.
MPI_CASE(held_slow, a_wait_for_anyone_is_no_deadlock_while_one_computes) {
  if (rank == 0) {
    hear_done(MPI_ANY_SOURCE);
    receive_records(1, 1000);
  } else if (rank == 1) {
    send_records(0, 1000);
  } else {
    usleep(400000);
    say_done(0);
  }
}

// Under a limit of 200 MB on data.
MPI_CASE(held_memory, the_budget_grows_until_memory_ends) {
  flood_until_refused(hear_done, "no memory left", 10000);
}

}  // namespace test
