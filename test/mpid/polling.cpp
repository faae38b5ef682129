// How often a rank polls TCP, and how it waits.

#include <unistd.h>

#include <ctime>

#include "harness/cases.hpp"

using namespace test;

namespace {

struct Tcp {
  Tcp() { OK(MPIX_Netmod_status("tcp", &period, &polls, &connected)); }
  MPI_Count period = 0;
  MPI_Count polls = 0;
  int connected = 0;
};

// Each probe is one pass.
MPI_Count polls_in(long probes) {
  const Tcp before;
  for (int found = 0; probes-- > 0;) {
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  }
  return Tcp().polls - before.polls;
}

void exchange_with(int other) {
  int got = -1;
  OK(MPI_Sendrecv(&rank, 1, MPI_INT, other, 0, &got, 1, MPI_INT, other, 0, MPI_COMM_WORLD,
                  MPI_STATUS_IGNORE));
  CHECK_EQ(got, other);
}

// Ranks 0 and 1 share a node and rank 2 is on another, with no connection so far. Rank 0 runs
// `await` until rank 2's first message has come.
template <class Await>
void check_first_contact(Await await) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  double sent_at = 0;
  if (rank == 2) {
    usleep(200000);
    sent_at = MPI_Wtime();
    OK(MPI_Send(&sent_at, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD));
  } else if (rank == 0) {
    CHECK(Tcp().connected == 0);
    await(sent_at);
    CHECK(MPI_Wtime() - sent_at < 5);
  }
  OK(MPI_Finalize());
}

}  // namespace

// These two run with the clock's guards off.
MPI_CASE(idle_period, one_poll_in_four_million_passes) {
  CHECK(Tcp().period == 1 << 22 && Tcp().connected == 0);
  CHECK_EQ(polls_in(2L << 22), 2);
  char port[MPI_MAX_PORT_NAME];
  OK(MPI_Open_port(MPI_INFO_NULL, port));
  CHECK_EQ(Tcp().period, 1 << 22);
  CHECK_EQ(polls_in(1L << 22), 1);
  OK(MPI_Close_port(port));
}

MPI_CASE(active_period, one_poll_in_128_passes) {
  exchange_with(1 - rank);
  if (rank == 0) {
    usleep(50000);
    polls_in(1000);  // takes in whatever was under way
    CHECK(Tcp().period == 128 && Tcp().connected == 1);
    CHECK_EQ(polls_in(128L * 500), 500);
    OK(MPI_Send(nullptr, 0, MPI_INT, 1, 1, MPI_COMM_WORLD));
  } else {
    OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
}

MPI_CASE(set_period, is_obeyed) {
  CHECK_EQ(Tcp().period, 1000);
  CHECK_EQ(polls_in(50000), 50);
}

// These run with an idle period that never ends, so only the guards can deliver.
MPI_CASE(bare_contact_waiting, arrives) {
  check_first_contact([](double& sent_at) {
    OK(MPI_Recv(&sent_at, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  });
}

MPI_CASE(bare_contact_probing, arrives) {
  check_first_contact([](double& sent_at) {
    for (int found = 0; found == 0; usleep(1000)) {
      OK(MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
    }
    OK(MPI_Recv(&sent_at, 1, MPI_DOUBLE, 2, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  });
}

MPI_CASE(bare_contact_busy, arrives_though_every_call_succeeds_at_once) {
  check_first_contact([](double& sent_at) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Irecv(&sent_at, 1, MPI_DOUBLE, 2, 1, MPI_COMM_WORLD, &request));
    while (*static_cast<volatile double*>(&sent_at) == 0) exchange_with(0);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  });
}

MPI_CASE(sleeping, a_blocked_rank_uses_little_cpu) {
  const std::clock_t before = std::clock();
  if (rank == 0) usleep(600000);
  exchange_with(1 - rank);
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 10);
}

MPI_CASE(sleeping, a_sender_is_woken_when_there_is_room) {
  char bytes[4000]{};
  for (int i = 0; i < 400; ++i) {
    bytes[0] = static_cast<char>(rank == 0 ? i : -1);
    if (rank == 0) OK(MPI_Send(bytes, sizeof bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
    if (rank == 1 && i % 100 == 0) usleep(20000);
    if (rank == 1)
      OK(MPI_Recv(bytes, sizeof bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_EQ(bytes[0], static_cast<char>(i));
  }
}
