// A server outlives clients that are killed at awkward moments, and accepts the next.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "mpi/dynamic/support.hpp"

using namespace test;

namespace {

constexpr int kLength = 32 << 20;
constexpr std::array kFates{"at once",   "announcing", "half sent",  "flooding", "unread",
                            "half read", "merged",     "half ready", "survives"};

void die(int /*signal*/ = 0) { kill(getpid(), SIGKILL); }

// A buffer that kills the process whose copy gets half way through it. Where the kernel does the
// copy, that fails instead, and the caller dies when its call returns or the alarm goes.
char* fatal_buffer() {
  void* memory = mmap(nullptr, kLength, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  char* bytes = static_cast<char*>(memory);
  CHECK_EQ(mprotect(bytes + kLength / 2, kLength / 2, PROT_NONE), 0);
  CHECK(std::signal(SIGSEGV, die) != SIG_ERR && std::signal(SIGALRM, die) != SIG_ERR);
  alarm(1);
  return bytes;
}

// The last rank suffers it, so that with several it is not the one that accepted.
void suffer(const std::string& fate, MPI_Comm inter) {
  std::vector<char> data(kLength);
  int code = MPI_SUCCESS;
  if (fate == "unread" || fate == "half read") {
    code = MPI_Send(data.data(), kLength, MPI_CHAR, 0, 0, inter);
  } else if (fate == "half ready") {
    MPI_Request receive = MPI_REQUEST_NULL;
    OK(MPI_Precv_init(data.data(), 2, 1, MPI_CHAR, 0, 0, inter, MPI_INFO_NULL, &receive));
    OK(MPI_Start(&receive));
    code = MPI_Wait(&receive, MPI_STATUS_IGNORE);
    OK(MPI_Request_free(&receive));
  } else {
    if (fate == "announcing") pause_ms(200);
    while (code == MPI_SUCCESS) {
      code = MPI_Recv(data.data(), kLength, MPI_CHAR, 0, 0, inter, MPI_STATUS_IGNORE);
    }
  }
  CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
  CHECK_CLASS(MPI_Ssend(nullptr, 0, MPI_CHAR, 0, 0, inter), MPI_ERR_PROC_ABORTED);
}

}  // namespace

MPI_CASE(role, doomed_client) {
  MPI_Comm inter = connect_to(variable("PORT"), MPI_COMM_SELF);
  const std::string fate = variable("FATE");
  const int server = remote_size(inter) - 1;
  if (fate == "survives") {
    exercise(inter);
    OK(MPI_Comm_disconnect(&inter));
    return;
  }
  const std::vector<char> data(kLength);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm merged = MPI_COMM_NULL;
  if (fate == "announcing") {
    OK(MPI_Isend(data.data(), kLength, MPI_CHAR, server, 0, inter, &request));
  } else if (fate == "half sent") {
    MPI_Send(fatal_buffer(), kLength, MPI_CHAR, server, 0, inter);
  } else if (fate == "flooding") {
    CHECK(std::signal(SIGALRM, die) != SIG_ERR);
    ualarm(50000, 0);
    for (;;) OK(MPI_Send(data.data(), 3000, MPI_CHAR, server, 0, inter));
  } else if (fate == "unread") {
    OK(MPI_Probe(server, 0, inter, MPI_STATUS_IGNORE));
  } else if (fate == "half read") {
    MPI_Recv(fatal_buffer(), kLength, MPI_CHAR, server, 0, inter, MPI_STATUS_IGNORE);
  } else if (fate == "half ready") {
    OK(MPI_Psend_init(data.data(), 2, 1, MPI_CHAR, server, 0, inter, MPI_INFO_NULL, &request));
    OK(MPI_Start(&request));
    OK(MPI_Pready(0, request));
    int done = 0;
    for (const double end = host_time() + 0.05; host_time() < end;) {
      OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    }
  } else if (fate == "merged") {
    OK(MPI_Intercomm_merge(inter, 1, &merged));
    for (int to = 0; to <= server; ++to) OK(MPI_Ssend(nullptr, 0, MPI_CHAR, to, 2, inter));
  }
  die();
}

// Writes the fate and the port each time that it wants a client.
MPI_CASE(role, hardy_server) {
  const std::string port = rank == 0 ? open_port() : "";
  int descriptors = 0;
  for (const std::string fate : kFates) {
    if (rank == 0) tell_script(std::string(fate).append(";").append(port));
    MPI_Comm inter = accept_at(port, MPI_COMM_WORLD);
    MPI_Comm merged = MPI_COMM_NULL;
    if (fate == "merged") {
      OK(MPI_Intercomm_merge(inter, 0, &merged));
      OK(MPI_Recv(nullptr, 0, MPI_CHAR, 0, 2, inter, MPI_STATUS_IGNORE));
      OK(MPI_Comm_disconnect(&merged));
    }
    if (fate == "survives") {
      exercise(inter);
    } else if (rank == size - 1) {
      suffer(fate, inter);
    }
    OK(MPI_Comm_disconnect(&inter));
    CHECK_EQ(inter, MPI_COMM_NULL);
    if (descriptors == 0) descriptors = open_descriptors(getpid());
  }
  // The last client may still be closing; a leak would be at least one for each that was killed.
  CHECK(open_descriptors(getpid()) < descriptors + 5);
}
