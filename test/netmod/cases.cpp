// The MPI programs that jobs.py and faults.py run over the netmods.

#include "harness/cases.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int kMebibyteOfInts = 1 << 18;

std::vector<int> numbers(int count, int first) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

void announce(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void announce_loss(int code) {
  CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  OK(MPI_Error_string(code, text, &length));
  announce(text);
}

// Every process sends to every other at once, and checks what it gets.
void exchange(MPI_Comm comm, int count) {
  int rank = 0;
  int size = 0;
  OK(MPI_Comm_rank(comm, &rank));
  OK(MPI_Comm_size(comm, &size));
  const std::vector<int> out = numbers(count, rank + count);
  std::vector<std::vector<int>> in(size, std::vector<int>(count));
  std::vector<MPI_Request> requests;
  for (int peer = 0; peer < size; ++peer) {
    OK(MPI_Irecv(in[peer].data(), count, MPI_INT, peer, 0, comm, &requests.emplace_back()));
    OK(MPI_Isend(out.data(), count, MPI_INT, peer, 0, comm, &requests.emplace_back()));
  }
  OK(MPI_Waitall(2 * size, requests.data(), MPI_STATUSES_IGNORE));
  for (int peer = 0; peer < size; ++peer) CHECK(in[peer] == numbers(count, peer + count));
}

MPI_Comm accept_client(const char* port, MPI_Comm comm) {
  MPI_Comm client = MPI_COMM_NULL;
  OK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, comm, &client));
  OK(MPI_Comm_set_errhandler(client, MPI_ERRORS_RETURN));
  return client;
}

MPI_Comm connect_to_server() {
  MPI_Comm server = MPI_COMM_NULL;
  OK(MPI_Comm_connect(std::getenv("PORT"), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server));
  return server;
}

std::string open_port() {
  char port[MPI_MAX_PORT_NAME] = {};
  if (test::rank != 0) return port;
  OK(MPI_Open_port(MPI_INFO_NULL, port));
  announce(port);
  return port;
}

// Moves 16 MiB to this process from each other, then tells what each of its TCP sockets carried.
void exchange_with_other_job(MPI_Comm other, bool high) {
  MPI_Comm all = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(other, high ? 1 : 0, &all));
  for (int i = 0; i < 16; ++i) exchange(all, kMebibyteOfInts);
  for (int socket = 0; socket < 256 && test::rank == 0 && !high; ++socket) {
    tcp_info info{};
    sockaddr_in6 ends[2] = {};  // the port lies at the same place in either family
    socklen_t lengths[] = {sizeof ends[0], sizeof ends[1], sizeof info};
    if (getsockname(socket, reinterpret_cast<sockaddr*>(&ends[0]), &lengths[0]) == 0 &&
        getpeername(socket, reinterpret_cast<sockaddr*>(&ends[1]), &lengths[1]) == 0 &&
        getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &lengths[2]) == 0) {
      std::printf("%d %d %llu\n", ntohs(ends[0].sin6_port), ntohs(ends[1].sin6_port),
                  info.tcpi_bytes_received >> 20);
    }
  }
  OK(MPI_Barrier(all));
  OK(MPI_Comm_disconnect(&all));
  OK(MPI_Comm_disconnect(&other));
}

// So that the test sees the message that a user would.
void abort_on_errors() { OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL)); }

void on_signal(int /*number*/) {}

}  // namespace

MPI_CASE(traffic, of_every_kind) {
  abort_on_errors();
  for (const int count : {0, 2, 300, 5000, 40000, 100000}) exchange(MPI_COMM_WORLD, count);
}

MPI_CASE(ring, connects_only_neighbours) {
  int got = -1;
  OK(MPI_Sendrecv(&test::rank, 1, MPI_INT, (test::rank + 1) % test::size, 0, &got, 1, MPI_INT,
                  (test::rank + test::size - 1) % test::size, 0, MPI_COMM_WORLD,
                  MPI_STATUS_IGNORE));
  int connections = 0;
  for (int socket = 0; socket < 256; ++socket) {
    sockaddr_in end{};
    socklen_t length = sizeof end;
    connections += getpeername(socket, reinterpret_cast<sockaddr*>(&end), &length) == 0 &&
                   end.sin_family == AF_INET;
  }
  // The ranks that are already in the closing barrier may call too: a few, by the logarithm.
  CHECK(connections >= 1 && connections <= 12);
}

// Until the file $STOP exists.
MPI_CASE(endless, traffic) {
  abort_on_errors();
  exchange(MPI_COMM_WORLD, 1);
  if (test::rank == 0) announce("running");
  for (int stop = 0, round = 0; stop == 0; ++round) {
    exchange(MPI_COMM_WORLD, round % 2 == 0 ? 10 : kMebibyteOfInts);
    stop = access(std::getenv("STOP"), F_OK) == 0 ? 1 : 0;
    OK(MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD));
    usleep(20000);
  }
}

// Rank 1 stays outside MPI for $ABSENCE seconds, while rank 0 fills the sockets between them and
// rank 2 tries to make first contact.
MPI_CASE(absent, rank_is_waited_for) {
  abort_on_errors();
  constexpr int kFlood = 200;
  constexpr int kCount = kMebibyteOfInts / 8;
  std::vector<int> values = numbers(kCount, 7);
  std::vector<MPI_Request> requests(test::rank == 0 ? kFlood : 1);
  if (test::rank == 0) OK(MPI_Send(nullptr, 0, MPI_INT, 1, 1, MPI_COMM_WORLD));
  if (test::rank == 1) {
    OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    announce("away");
    sleep(std::stoi(std::getenv("ABSENCE")));
    for (int i = 0; i < kFlood + test::size - 2; ++i) {
      values.assign(kCount, 0);
      OK(MPI_Recv(values.data(), kCount, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                  MPI_STATUS_IGNORE));
      CHECK(values == numbers(kCount, 7));
    }
    return;
  }
  usleep(300000);
  for (MPI_Request& request : requests) {
    OK(MPI_Isend(values.data(), kCount, MPI_INT, 1, 0, MPI_COMM_WORLD, &request));
  }
  for (MPI_Request& request : requests) OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

MPI_CASE(server, outlives_a_killed_client) {
  const std::string port = open_port();
  std::vector<int> values(std::size_t{64} * kMebibyteOfInts);
  MPI_Comm client = accept_client(port.c_str(), MPI_COMM_SELF);
  OK(MPI_Probe(0, 0, client, MPI_STATUS_IGNORE));
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Irecv(values.data(), static_cast<int>(values.size()), MPI_INT, 0, 0, client, &request));
  OK(MPI_Send(nullptr, 0, MPI_INT, 0, 1, client));
  announce_loss(MPI_Wait(&request, MPI_STATUS_IGNORE));
  MPI_Comm_free(&client);
  exchange_with_other_job(accept_client(port.c_str(), MPI_COMM_SELF), false);
}

// The data is strided, so that only the sender can move it. Its second half cannot be read: a
// sender that never has to wait for the server must die too, before it has finished.
MPI_CASE(doomed_client, dies_mid_message) {
  const MPI_Comm server = connect_to_server();
  constexpr std::size_t kBytes = sizeof(int) * 128 * kMebibyteOfInts;
  void* values = mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK_EQ(mprotect(values, kBytes / 2, PROT_READ), 0);
  std::signal(SIGSEGV, [](int) { raise(SIGKILL); });
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(64 * kMebibyteOfInts / 16, 16, 32, MPI_INT, &strided));
  OK(MPI_Type_commit(&strided));
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Isend(values, 1, strided, 0, 0, server, &request));
  OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 1, server, MPI_STATUS_IGNORE));
  raise(SIGKILL);
}

// Receives that are only tested outlast their source, and two looks at the awaited peers.
static void cancel_late(MPI_Comm client) {
  MPI_Request requests[2];
  OK(MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, client, &requests[0]));
  OK(MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, client, &requests[1]));
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < 1.5; usleep(100)) {
    int index = 0;
    int done = 0;
    OK(MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE));
    CHECK_EQ(done, 0);
  }
  MPI_Status statuses[2];
  for (MPI_Request& request : requests) OK(MPI_Cancel(&request));
  OK(MPI_Waitall(2, requests, statuses));
  for (const MPI_Status& status : statuses) {
    int cancelled = 0;
    OK(MPI_Test_cancelled(&status, &cancelled));
    CHECK_EQ(cancelled, 1);
  }
}

// Each of three clients says one word, finalizes and exits.
MPI_CASE(deserted, waits_end_in_an_error) {
  const std::string port = open_port();
  for (const int source : {0, MPI_ANY_SOURCE, MPI_PROC_NULL}) {
    MPI_Comm client = accept_client(port.c_str(), MPI_COMM_SELF);
    int word = 0;
    OK(MPI_Recv(&word, 1, MPI_INT, 0, 0, client, MPI_STATUS_IGNORE));
    CHECK_EQ(word, 7);
    if (source == 0) cancel_late(client);
    announce_loss(source != MPI_PROC_NULL
                      ? MPI_Recv(&word, 1, MPI_INT, source, 0, client, MPI_STATUS_IGNORE)
                      : MPI_Ssend(&word, 1, MPI_INT, 0, 0, client));
    OK(MPI_Comm_disconnect(&client));
  }
}

MPI_CASE(deserter, says_one_word) {
  const int word = 7;
  OK(MPI_Send(&word, 1, MPI_INT, 0, 0, connect_to_server()));
}

MPI_CASE(client, exchanges) { exchange_with_other_job(connect_to_server(), true); }

MPI_CASE(hosting, exchanges) {
  exchange_with_other_job(accept_client(open_port().c_str(), MPI_COMM_WORLD), false);
}

MPI_CASE(bare_loading, leaves_signals_alone_and_maps_libfabric_only_on_demand) {
  std::signal(SIGSEGV, on_signal);
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int number = 1; number < 32; ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  OK(MPI_Init(nullptr, nullptr));
  exchange(MPI_COMM_WORLD, 1000);
  CHECK(handlers() == before);
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  announce(maps.str().find("libfabric") == std::string::npos ? "no libfabric" : "libfabric");
  OK(MPI_Finalize());
}

// The other ranks start only once rank 0 has finished.
MPI_CASE(bare_session, of_one_rank_first) {
  const char* const done = std::getenv("STOP");
  const bool first = std::string(std::getenv("PMI_RANK")) == "0";
  while (!first && access(done, F_OK) != 0) usleep(10000);
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  OK(MPI_Session_finalize(&session));
  CHECK(std::ofstream(done).good());
}
