// Keeping a rank from system calls, and from MPI.
#pragma once

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <string>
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

// Lets ranks take turns without calling MPI, through a pipe for each.
class Turns {
 public:
  Turns() {
    if (own[0] < 0) CHECK_EQ(pipe2(own.data(), O_CLOEXEC), 0);
    const std::array<int, 2> name{getpid(), own[1]};
    std::vector<std::array<int, 2>> names(size);
    OK(MPI_Allgather(name.data(), 2, MPI_INT, names.data(), 2, MPI_INT, MPI_COMM_WORLD));
    for (const auto& [process, number] : names) {
      const std::string path = "/proc/" + std::to_string(process) + "/fd/" + std::to_string(number);
      CHECK(pipes_.emplace_back(open(path.c_str(), O_RDWR | O_CLOEXEC)) >= 0);
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
  }
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;
  ~Turns() {
    for (const int pipe : pipes_) close(pipe);
  }

  void give(int to) const { CHECK_EQ(write(pipes_[to], "", 1), 1); }
  static void await() {
    char byte = 0;
    CHECK_EQ(TEMP_FAILURE_RETRY(read(own[0], &byte, 1)), 1);
  }

 private:
  static inline std::array<int, 2> own{-1, -1};
  std::vector<int> pipes_;
};

}  // namespace test
