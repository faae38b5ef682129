// Keeping a rank from system calls, and from MPI.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <vector>

#include "harness/cases.hpp"

namespace test {

// For the calling thread, from now on.
inline void filter_calls(std::initializer_list<unsigned> listed, unsigned if_listed,
                         unsigned otherwise) {
  std::vector<sock_filter> code{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const unsigned call : listed) {
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    code.push_back(BPF_STMT(BPF_RET | BPF_K, if_listed));
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, otherwise));
  const sock_fprog filter{static_cast<unsigned short>(code.size()), code.data()};
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

// Lets ranks take turns without calling MPI. Any thread may get the signal, a netmod's included.
class Turns {
 public:
  Turns() : processes_(size) {
    CHECK_EQ(sem_init(&given, 0, 0), 0);
    CHECK(std::signal(SIGRTMIN, [](int /*signal*/) { sem_post(&given); }) != SIG_ERR);
    const int own = getpid();
    OK(MPI_Allgather(&own, 1, MPI_INT, processes_.data(), 1, MPI_INT, MPI_COMM_WORLD));
  }
  void give(int to) const { CHECK_EQ(kill(processes_[to], SIGRTMIN), 0); }
  static void await() {
    while (sem_wait(&given) != 0) CHECK_EQ(errno, EINTR);
  }

 private:
  static inline sem_t given;
  std::vector<int> processes_;
};

}  // namespace test
