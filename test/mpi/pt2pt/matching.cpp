// Which receive gets which message, and the probes.

#include <unistd.h>

#include <algorithm>
#include <random>

#include "mpi/pt2pt/messages.hpp"

using namespace test;

namespace {

struct Pattern {
  int source;
  int tag;
};

// Rank 0 receives from the others. They send in turn, so the order of arrival is known, and the
// standard's rule can be played out on two plain lists.
void check_against_the_rule(int length, bool receives_first, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Pattern> messages;
  std::vector<Pattern> receives;
  for (int i = 0; i < length; ++i) {
    const Pattern sent{1 + i * (size - 1) / length, static_cast<int>(random() % (length / 3 + 1))};
    messages.push_back(sent);
    receives.push_back({random() % 4 == 0 ? MPI_ANY_SOURCE : sent.source,
                        random() % 6 == 0 ? MPI_ANY_TAG : sent.tag});
  }
  std::shuffle(receives.begin(), receives.end(), random);

  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  std::vector<int> got(length, -1);
  std::vector<MPI_Request> requests(length);
  const auto post = [&] {
    for (int i = 0; rank == 0 && i < length; ++i) {
      OK(MPI_Irecv(&got[i], 1, MPI_INT, receives[i].source, receives[i].tag, comm, &requests[i]));
    }
  };
  if (receives_first) post();
  for (int sender = 1; sender < size; ++sender) {
    OK(MPI_Barrier(MPI_COMM_WORLD));
    for (int i = 0; rank == sender && i < length; ++i) {
      if (messages[i].source == rank) OK(MPI_Send(&i, 1, MPI_INT, 0, messages[i].tag, comm));
    }
    if (rank == sender) OK(MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD));
    if (rank == 0) expect_message(0, 0, sender, 0);
  }
  if (!receives_first) post();

  // Either way round, the rule gives each receive the earliest message that is left for it.
  std::vector<bool> taken(length);
  for (int r = 0; rank == 0 && r < length; ++r) {
    int expected = -1;
    for (int m = 0; expected < 0 && m < length; ++m) {
      if (!taken[m] && (receives[r].tag == MPI_ANY_TAG || receives[r].tag == messages[m].tag) &&
          (receives[r].source == MPI_ANY_SOURCE || receives[r].source == messages[m].source)) {
        taken[expected = m] = true;
      }
    }
    if (expected < 0) OK(MPI_Cancel(&requests[r]));
    OK(MPI_Wait(&requests[r], MPI_STATUS_IGNORE));
    CHECK_EQ(got[r], expected);
  }
  OK(MPI_Comm_free(&comm));
}

}  // namespace

MPI_CASE(matching, wildcards_follow_the_rule_at_every_depth) {
  for (const int length : {6, 13, 40, 1500}) {
    check_against_the_rule(length, true, length);
    check_against_the_rule(length, false, length + 1);
  }
}

MPI_CASE(matching, a_wildcard_never_takes_a_collective_message) {
  int got = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request));
  std::vector<int> ranks(size);
  OK(MPI_Gather(&rank, 1, MPI_INT, ranks.data(), 1, MPI_INT, 0, MPI_COMM_WORLD));
  OK(MPI_Cancel(&request));
  MPI_Status status;
  OK(MPI_Wait(&request, &status));
  CHECK(was_cancelled(status));
}

MPI_CASE(matching, an_unreceived_message_dies_with_its_communicator) {
  for (int round = 0; round < 3; ++round) {
    MPI_Comm comm = MPI_COMM_NULL;
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    int got = -1;
    OK(MPI_Sendrecv(&round, 1, MPI_INT, next_rank(), 0, &got, 1, MPI_INT, previous_rank(), 0, comm,
                    MPI_STATUS_IGNORE));
    CHECK_EQ(got, round);
    OK(MPI_Send(&round, 1, MPI_INT, next_rank(), 0, comm));
    OK(MPI_Comm_free(&comm));
  }
}

MPI_CASE(matching, a_matched_probe_takes_its_message_out) {
  for (const int length : {4, 50000, kRendezvous}) {
    const Message first = message(length, 1);
    const Message second = message(length, 2);
    MPI_Request sends[2];
    OK(MPI_Isend(first.data(), length, MPI_BYTE, next_rank(), 3, MPI_COMM_WORLD, &sends[0]));
    OK(MPI_Isend(second.data(), length, MPI_BYTE, next_rank(), 3, MPI_COMM_WORLD, &sends[1]));
    MPI_Message probed = MPI_MESSAGE_NULL;
    MPI_Status status;
    for (int found = 0; found == 0;) {
      OK(MPI_Improbe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &found, &probed, &status));
    }
    CHECK(status.MPI_SOURCE == previous_rank() && count_of(status) == length);
    expect_message(length, 2, previous_rank(), 3);
    Message got(length);
    OK(MPI_Mrecv(got.data(), length, MPI_BYTE, &probed, &status));
    CHECK(got == first && probed == MPI_MESSAGE_NULL);
    CHECK_CLASS(MPI_Mrecv(got.data(), length, MPI_BYTE, &probed, &status), MPI_ERR_REQUEST);
    OK(MPI_Waitall(2, sends, MPI_STATUSES_IGNORE));
  }
}

// Rank 0 starts to probe with the offers in its queue and their cancellations still unread.
MPI_CASE(matching, a_send_is_either_cancelled_or_taken_by_a_matched_probe) {
  constexpr int kOffers = 64;
  for (int round = 0; round < 12; ++round) {
    std::vector<MPI_Request> sends(rank == 1 ? kOffers : 0);
    int tag = 0;
    for (MPI_Request& send : sends) {
      OK(MPI_Issend(nullptr, 0, MPI_BYTE, 0, tag++, MPI_COMM_WORLD, &send));
    }
    if (rank == 0) OK(MPI_Probe(1, kOffers - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    if (rank < 2) usleep(rank == 0 ? 6000 : 2000);
    for (MPI_Request& send : sends) OK(MPI_Cancel(&send));
    if (rank == 1) OK(MPI_Send(nullptr, 0, MPI_BYTE, 0, kOffers, MPI_COMM_WORLD));

    std::vector<MPI_Message> taken;
    MPI_Status status{};
    while (rank == 0 && status.MPI_TAG != kOffers) {
      OK(MPI_Mprobe(1, MPI_ANY_TAG, MPI_COMM_WORLD, &taken.emplace_back(), &status));
    }
    for (MPI_Message& each : taken) OK(MPI_Mrecv(nullptr, 0, MPI_BYTE, &each, &status));
    int settled = static_cast<int>(taken.size());
    for (MPI_Request& send : sends) {
      OK(MPI_Wait(&send, &status));
      settled += was_cancelled(status) ? 1 : 0;
    }
    OK(MPI_Allreduce(MPI_IN_PLACE, &settled, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    CHECK_EQ(settled, kOffers + 1);
  }
}

MPI_CASE(million, requests_are_limited_by_memory_alone) {
  constexpr int kCount = 1000000;
  std::vector<int> values(kCount);
  std::vector<MPI_Request> requests(kCount);
  for (int i = 0; i < kCount; ++i) {
    if (rank == 0) OK(MPI_Irecv(&values[i], 1, MPI_INT, 1, i, MPI_COMM_WORLD, &requests[i]));
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  for (int i = kCount - 1; rank == 1 && i >= 0; --i) {
    values[i] = ~i;
    OK(MPI_Isend(&values[i], 1, MPI_INT, 0, i, MPI_COMM_WORLD, &requests[i]));
  }
  OK(MPI_Waitall(kCount, requests.data(), MPI_STATUSES_IGNORE));
  for (int i = 0; i < kCount; ++i) CHECK_EQ(values[i], ~i);
}

// A context id counts its place's uses in eight bits, of which the highest is the sign's.
MPI_CASE(matching, communicators_stay_apart_as_their_ids_wrap) {
  for (int use = 0; use < 260; ++use) {
    MPI_Comm comm = MPI_COMM_NULL;
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    MPI_Request withdrawn = MPI_REQUEST_NULL;
    MPI_Status status;
    OK(MPI_Issend(&use, 1, MPI_INT, next_rank(), 1, comm, &withdrawn));
    OK(MPI_Cancel(&withdrawn));
    OK(MPI_Wait(&withdrawn, &status));
    CHECK(was_cancelled(status));
    OK(MPI_Barrier(comm));
    int got = -1;
    OK(MPI_Sendrecv(&use, 1, MPI_INT, next_rank(), 0, &got, 1, MPI_INT, previous_rank(),
                    MPI_ANY_TAG, comm, &status));
    CHECK_EQ(got, use);
    OK(MPI_Send(&use, 1, MPI_INT, next_rank(), 2, comm));  // which nobody receives
    OK(MPI_Comm_free(&comm));
  }
}
