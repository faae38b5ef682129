// A server outlives clients that are killed at awkward moments, and accepts the next.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "mpi/dynamic/support.hpp"

using namespace test;

namespace {

constexpr int kLength = 32 << 20;
constexpr int kBulk = 1 << 16;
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
  // A network may take the rest of a half-read message before its receiver has died.
  if (fate != "half read" || code != MPI_SUCCESS) CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
  CHECK_CLASS(MPI_Ssend(nullptr, 0, MPI_CHAR, 0, 0, inter), MPI_ERR_PROC_ABORTED);
}

MPI_Win window_across(MPI_Comm inter, bool is_client, MPI_Comm& all,
                      decltype(MPI_Win_allocate)* allocate = MPI_Win_allocate_shared) {
  OK(MPI_Intercomm_merge(inter, is_client, &all));
  int* own = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  OK(allocate(kBulk * sizeof(int), sizeof(int), MPI_INFO_NULL, all, &own, &window));
  *own = 0;
  OK(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
  return window;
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

// Dies with the lock of MPI_Win_lock on the server's last rank, and inside an atomic on its first.
MPI_CASE(role, doomed_locker) {
  MPI_Comm all = MPI_COMM_NULL;
  const MPI_Win window = window_across(connect_to(variable("PORT"), MPI_COMM_SELF), true, all);
  int members = 0;
  OK(MPI_Comm_size(all, &members));
  OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, members - 2, 0, window));
  OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window));
  OK(MPI_Barrier(all));
  const int one = 1;
  MPI_Get_accumulate(&one, 1, MPI_INT, fatal_buffer() + kLength / 2, 1, MPI_INT, 0, 0, 1, MPI_INT,
                     MPI_SUM, window);
}

// Needs three ranks or more.
MPI_CASE(role, locked_out_server) {
  const std::string port = rank == 0 ? open_port() : "";
  if (rank == 0) tell_script(port);
  MPI_Comm inter = accept_at(port, MPI_COMM_WORLD);
  MPI_Comm all = MPI_COMM_NULL;
  const MPI_Win window = window_across(inter, false, all);
  OK(MPI_Barrier(all));
  const int one = 1;
  int old = 0;
  const auto meet_dead_atomic = [&] {
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, window));
    int code = MPI_SUCCESS;
    while (code == MPI_SUCCESS) code = MPI_Fetch_and_op(&one, &old, MPI_INT, 0, 0, MPI_SUM, window);
    CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
    // Unequal counts take the long way.
    CHECK_CLASS(MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 2, MPI_INT, MPI_SUM, window),
                MPI_ERR_PROC_ABORTED);
    OK(MPI_Win_unlock(0, window));
  };
  // Each kind of wait is the first to meet the death on some rank.
  if (rank == 0) meet_dead_atomic();
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, size - 1, 0, window), MPI_ERR_PROC_ABORTED);
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, size - 1, 0, window), MPI_ERR_PROC_ABORTED);
  CHECK_CLASS(MPI_Win_lock_all(0, window), MPI_ERR_PROC_ABORTED);
  if (rank != 0) meet_dead_atomic();
  OK(MPI_Barrier(MPI_COMM_WORLD));
  // The failed calls have left no epoch and no lock behind.
  if (rank == 0) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window));
    OK(MPI_Win_unlock(1, window));
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  MPI_Win freed = window;
  CHECK_CLASS(MPI_Win_free(&freed), MPI_ERR_PROC_ABORTED);
  OK(MPI_Comm_disconnect(&all));
  OK(MPI_Comm_disconnect(&inter));
}

// Dies with a lock that the server's rank 0 has taken for it.
MPI_CASE(role, distant_locker) {
  MPI_Comm all = MPI_COMM_NULL;
  const MPI_Win window =
      window_across(connect_to(variable("PORT"), MPI_COMM_SELF), true, all, MPI_Win_allocate);
  OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
  OK(MPI_Win_flush(0, window));
  OK(MPI_Barrier(all));
  die();
}

// Ranks of rank 0's node wait for the lock themselves; the others ask for it by message.
MPI_CASE(role, distantly_locked_server) {
  const std::string port = rank == 0 ? open_port() : "";
  if (rank == 0) tell_script(port);
  MPI_Comm inter = accept_at(port, MPI_COMM_WORLD);
  MPI_Comm all = MPI_COMM_NULL;
  const MPI_Win window = window_across(inter, false, all, MPI_Win_allocate);
  OK(MPI_Barrier(all));
  const int code = MPI_Win_lock(rank % 2 == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
  if (rank == 0 || variable("TERN_NOLOCAL").empty()) {
    CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
  } else {
    OK(code);
    const std::vector<int> ones(kBulk, 1);
    OK(MPI_Put(ones.data(), 1, MPI_INT, 0, 0, 1, MPI_INT, window));
    CHECK_CLASS(MPI_Win_flush(0, window), MPI_ERR_PROC_ABORTED);
    OK(MPI_Put(ones.data(), kBulk, MPI_INT, 0, 0, kBulk, MPI_INT, window));
    CHECK_CLASS(MPI_Win_unlock(0, window), MPI_ERR_PROC_ABORTED);
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  int* own = nullptr;
  int found = 0;
  OK(MPI_Win_get_attr(window, MPI_WIN_BASE, &own, &found));
  CHECK_EQ(*own, 0);
  OK(MPI_Comm_disconnect(&all));
  OK(MPI_Comm_disconnect(&inter));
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
