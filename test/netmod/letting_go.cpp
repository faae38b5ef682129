// What a rank must not hold on to: a failed operation's buffer, and its sockets in a forked child.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "harness/cases.hpp"

namespace {

std::string flag(const char* name) { return std::string(std::getenv("STOP")) + name; }
void raise_flag(const char* name) { CHECK(std::ofstream(flag(name)).good()); }
bool is_up(const char* name) { return access(flag(name).c_str(), F_OK) == 0; }

void poll_once() {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  usleep(500);
}

void trade_with(int other) {
  const std::vector<int> out(100000, test::rank);
  std::vector<int> in(out.size(), -1);
  OK(MPI_Sendrecv(out.data(), out.size(), MPI_INT, other, 1, in.data(), in.size(), MPI_INT, other,
                  1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(in == std::vector<int>(out.size(), other));
}

// Those that others could reach: a provider also has nameless pairs for waking itself.
int count_sockets(bool nameless_too, int unless_marked = 0) {
  int count = 0;
  for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; ++descriptor) {
    sockaddr_storage name{};
    socklen_t length = sizeof name;
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&name), &length) != 0) continue;
    if ((fcntl(descriptor, F_GETFD) & unless_marked) != 0) continue;
    count += nameless_too || length > sizeof name.ss_family ? 1 : 0;
  }
  return count;
}

}  // namespace

// Ranks 0 and 1 are in the middle of a long message each way when rank 0 leaves MPI, and the script
// cuts what tells rank 1 that it lives. Rank 0 returns once rank 1 has given up and reused its
// buffers. Rank 2, which also talks to rank 1, must notice nothing.
MPI_CASE(given_up, transfers_touch_their_buffers_no_more) {
  if (test::rank == 2) {
    for (;;) trade_with(1);
  }
  if (test::rank == 1) trade_with(2);
  constexpr int kBytes = 16 << 20;
  constexpr char kReused = 'r';
  std::vector<char> out(kBytes, 'o');
  std::vector<char> in(kBytes);
  MPI_Request requests[2];
  OK(MPI_Irecv(in.data(), kBytes, MPI_CHAR, 1 - test::rank, 0, MPI_COMM_WORLD, &requests[0]));
  OK(MPI_Isend(out.data(), kBytes, MPI_CHAR, 1 - test::rank, 0, MPI_COMM_WORLD, &requests[1]));
  while (in[200000] == 0) poll_once();

  if (test::rank == 0) {
    while (!is_up("begun")) poll_once();
    CHECK(std::puts("away") >= 0 && std::fflush(stdout) == 0);
    while (!is_up("reused")) usleep(1000);
    for (int polls = 0; polls < 300; ++polls) poll_once();
    CHECK_EQ(std::ranges::count(in, kReused), 0);
    raise_flag("returned");
    pause();
  }
  raise_flag("begun");
  CHECK_CLASS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
  std::ranges::fill(out, kReused);
  CHECK_CLASS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
  std::ranges::fill(in, kReused);
  raise_flag("reused");
  while (!is_up("returned")) trade_with(2);
  CHECK_EQ(std::ranges::count(in, kReused), kBytes);
  trade_with(2);
  CHECK(std::puts("untouched") >= 0);
  MPI_Abort(MPI_COMM_WORLD, 0);
}

MPI_CASE(bare_fork, leaves_the_child_only_the_programs_own_sockets) {
  const bool nameless_too = std::string(std::getenv("TERN_NETMOD")) == "tcp";
  const int inherited = count_sockets(nameless_too) - (nameless_too ? 1 : 0);  // PMI_FD
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &test::rank));
  char port[MPI_MAX_PORT_NAME] = {};
  if (test::rank == 0) OK(MPI_Open_port(MPI_INFO_NULL, port));
  OK(MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD));
  trade_with(1 - test::rank);
  CHECK(socket(AF_INET, SOCK_STREAM, 0) >= 0);
  CHECK(count_sockets(nameless_too) > inherited + 2);
  CHECK_EQ(count_sockets(nameless_too, FD_CLOEXEC), inherited + 1);

  const pid_t child = fork();
  if (child == 0) _exit(count_sockets(nameless_too));
  int status = 0;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(WEXITSTATUS(status), inherited + 1);

  trade_with(1 - test::rank);
  MPI_Comm inter = MPI_COMM_NULL;
  OK((test::rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                                                            &inter));
  OK(MPI_Comm_disconnect(&inter));
  OK(MPI_Finalize());
}

MPI_CASE(killable, tells_its_id) {
  CHECK(std::printf("%d\n", getpid()) > 0 && std::fflush(stdout) == 0);
  pause();
}
