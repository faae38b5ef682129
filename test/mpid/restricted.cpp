// Ranks that the kernel forbids things, and ranks that hold others up.

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <thread>

#include "mpi/pt2pt/messages.hpp"
#include "mpid/restrictions.hpp"

using namespace test;

namespace {

void pass_round(int length, unsigned seed) {
  const Message sent = message(length, seed);
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Isend(sent.data(), length, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, &request));
  expect_message(length, seed, previous_rank(), 0);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

}  // namespace

MPI_CASE(forbidden, cross_memory_attach_and_membarrier_from_the_middle_of_a_run) {
  pass_round(kRendezvous, 1);
  for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.01;) {
    int found = 0;
    OK(MPI_Iprobe(0, 1, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE));
  }
  filter_calls({SYS_process_vm_readv, SYS_process_vm_writev, SYS_membarrier},
               SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
  for (unsigned round = 2; round < 6; ++round) {
    if (static_cast<int>(round) % size == rank) usleep(20000);
    pass_round(kRendezvous, round);
  }
}

// The ranks take turns outside MPI, so that neither ever has to wait. Any system call but those
// that end a thread kills the job.
MPI_CASE(silent, small_messages_make_no_system_call) {
  constexpr int kMessages = 1000;
  const Turns turns;
  for (unsigned round = 0; round < 20; ++round) pass_round(8, round);
  if (rank == 1) turns.give(0);
  Turns::await();
  usleep(60000);  // so that any look that goes by the clock is due
  std::thread([] {
    filter_calls({SYS_exit, SYS_madvise, SYS_rt_sigprocmask, SYS_clock_gettime, SYS_getcpu},
                 SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    for (int i = 0; i < kMessages; ++i) {
      int value = i;
      if (rank == 0) OK(MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD));
      if (rank == 1) OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      CHECK_EQ(value, i);
    }
  }).join();
  turns.give(1 - rank);
  // A rank asleep in the next barrier would have to be woken when its ring drains.
  if (rank == 0) Turns::await();
}

// Rank 1 stays outside MPI, where it counts as awake.
MPI_CASE(bare_crowded, a_probe_that_finds_nothing_yields) {
  cpu_set_t cpus;
  CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
  for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > 1; --cpu) CPU_CLR(cpu, &cpus);
  CHECK_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
  const Turns turns;
  if (rank == 1) turns.give(0);
  Turns::await();
  if (rank == 0) {
    static std::atomic<int> yields;
    CHECK(std::signal(SIGSYS, [](int /*signal*/) { ++yields; }) != SIG_ERR);
    filter_calls({SYS_sched_yield}, SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW);
    for (int i = 0, found = 0; i < 100; ++i) {
      OK(MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
    }
    CHECK(yields > 50);
    turns.give(1);
  }
  OK(MPI_Finalize());
}

// Rank 2 stays outside MPI until rank 1 has its messages, which a signal tells it.
MPI_CASE(absent, a_receiver_outside_mpi_holds_up_no_other) {
  constexpr int kFlood = 300;
  constexpr int kLength = 10000;
  const Turns turns;
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 0) {
    const Message sent = message(kLength, 1);
    std::vector<MPI_Request> requests;
    for (const int to : {2, 1}) {
      for (int i = 0; i < kFlood; ++i) {
        OK(MPI_Isend(sent.data(), kLength, MPI_BYTE, to, 0, MPI_COMM_WORLD,
                     &requests.emplace_back()));
      }
    }
    OK(MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE));
    return;
  }
  if (rank == 2) Turns::await();
  for (int i = 0; i < kFlood; ++i) expect_message(kLength, 1, 0, 0);
  if (rank == 1) turns.give(2);
}

// More senders than stay hot, each silent long enough to go cold.
MPI_CASE(many_senders, cold_rings_are_still_heard) {
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 100; ++i) {
      if (rank != 0) OK(MPI_Send(message(8, round).data(), 8, MPI_BYTE, 0, i, MPI_COMM_WORLD));
      for (int sender = 1; rank == 0 && sender < size; ++sender) {
        expect_message(8, round, MPI_ANY_SOURCE, i);
      }
    }
    for (const double start = MPI_Wtime(); rank == 0 && MPI_Wtime() < start + 0.02;) {
      OK(MPI_Sendrecv(nullptr, 0, MPI_BYTE, 0, 0, nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                      MPI_STATUS_IGNORE));
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
  }
}
