// Rank 0 alone spawns or accepts a newcomer. Rank 1, the bystander, comes to share a communicator
// with it through MPI_Intercomm_create, and must get its first message promptly whatever it is
// doing. With NEWCOMER_HOST set, the newcomer is on that host and the two ranks share memory.
#include <array>
#include <cstdio>

#include "mpi/dynamic/support.hpp"

using namespace test;

namespace {

enum class Doing { waiting, sleeping, testing, trading, succeeding };
constexpr std::array kDoings{Doing::waiting, Doing::sleeping, Doing::testing, Doing::trading,
                             Doing::succeeding};
constexpr std::array kNames{"waiting", "sleeping", "testing", "trading", "succeeding"};

// Far below what the idle period alone would take: the ranks that test or succeed make about a
// thousand calls a second, and the scripts put the end of an unprompted sleep out of reach.
constexpr double kLongestDelay = 3;

MPI_Comm meet(MPI_Comm bridge, int remote_leader) {
  MPI_Comm shared = MPI_COMM_NULL;
  OK(MPI_Intercomm_create(MPI_COMM_WORLD, 0, bridge, remote_leader, 7, &shared));
  return shared;
}

void play_newcomer(MPI_Comm inter) {
  MPI_Comm bridge = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(inter, 1, &bridge));
  MPI_Comm shared = meet(bridge, 0);
  pause_ms(std::stoi(receive_text(0, inter)));
  const double sent = host_time();
  OK(MPI_Send(&sent, 1, MPI_DOUBLE, 1, 0, shared));
  for (MPI_Comm* comm : {&shared, &bridge, &inter}) OK(MPI_Comm_disconnect(comm));
}

void play_rank_0(MPI_Comm inter, Doing doing) {
  MPI_Comm bridge = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(inter, 0, &bridge));
  MPI_Comm shared = meet(bridge, 1);
  CHECK(receive_text(1, MPI_COMM_WORLD) == "ready");
  send_text(doing == Doing::waiting ? "0" : "30", 0, inter);
  while (receive_text(1, MPI_COMM_WORLD) != "done") send_text("", 1, MPI_COMM_WORLD);
  for (MPI_Comm* comm : {&shared, &bridge, &inter}) OK(MPI_Comm_disconnect(comm));
}

void keep_busy(Doing doing, MPI_Request& receive) {
  int done = 0;
  switch (doing) {
    case Doing::waiting:
    case Doing::sleeping:
      OK(MPI_Wait(&receive, MPI_STATUS_IGNORE));
      break;
    case Doing::testing:
      pause_ms(1);
      OK(MPI_Test(&receive, &done, MPI_STATUS_IGNORE));
      break;
    case Doing::trading:
      send_text("", 0, MPI_COMM_WORLD);
      receive_text(0, MPI_COMM_WORLD);
      break;
    case Doing::succeeding:
      pause_ms(1);
      OK(MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF));
      OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
      break;
  }
}

void play_bystander(Doing doing) {
  const bool elsewhere = !variable("NEWCOMER_HOST").empty();
  const bool all_shared_memory = !elsewhere && variable("TERN_NOLOCAL").empty();
  MPI_Comm shared = meet(MPI_COMM_NULL, 0);
  // Watched directly, since a test of the request would itself be a reason to poll. Naming the
  // source would let the bystander connect.
  volatile double sent = 0;
  MPI_Request receive = MPI_REQUEST_NULL;
  OK(MPI_Irecv(const_cast<double*>(&sent), 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, shared, &receive));
  if (elsewhere || all_shared_memory) {
    CHECK_EQ(tcp_status().connected, 0);
    CHECK_EQ(tcp_status().period, kIdlePeriod);
  }
  send_text("ready", 0, MPI_COMM_WORLD);
  const double start = host_time();
  while (sent == 0) {
    keep_busy(doing, receive);
    CHECK(host_time() - start < kLongestDelay);
  }
  std::fprintf(stderr, "first message while %s: %.2f ms\n", kNames.at(static_cast<int>(doing)),
               (host_time() - sent) * 1e3);
  OK(MPI_Wait(&receive, MPI_STATUS_IGNORE));
  CHECK_EQ(tcp_status().period, all_shared_memory ? kIdlePeriod : 128);
  send_text("done", 0, MPI_COMM_WORLD);
  OK(MPI_Comm_disconnect(&shared));
  if (elsewhere) expect_tcp_to_idle();
}

}  // namespace

MPI_CASE(role, spawned_newcomer) { play_newcomer(parent()); }

MPI_CASE(role, connecting_newcomer) { play_newcomer(connect_to(variable("PORT"), MPI_COMM_SELF)); }

MPI_CASE(role, bystander_of_spawn) {
  const std::string host = variable("NEWCOMER_HOST");
  for (const Doing doing : kDoings) {
    if (rank == 1) {
      play_bystander(doing);
    } else if (host.empty()) {
      play_rank_0(spawn_role("spawned_newcomer", 1, MPI_COMM_SELF), doing);
    } else {
      play_rank_0(spawn_role("spawned_newcomer", 1, MPI_COMM_SELF, Hints{{"host", host}}), doing);
    }
  }
}

// Writes the port each time that it wants a newcomer.
MPI_CASE(role, bystander_of_accept) {
  const std::string port = rank == 0 ? open_port() : "";
  for (const Doing doing : kDoings) {
    if (rank == 1) {
      play_bystander(doing);
    } else {
      tell_script(port);
      play_rank_0(accept_at(port, MPI_COMM_SELF), doing);
    }
  }
}
