// Long messages between two ranks of a node, by whichever method the settings force.

#include <array>
#include <deque>
#include <fstream>
#include <string>

#include "mpid/numbers.hpp"
#include "mpid/restrictions.hpp"

namespace test {
namespace {

using Memory = Numbers::Memory;

constexpr std::array kMemories{Memory::from_malloc, Memory::from_mpi};

void pass(Numbers& message, int sender, int count, int seed) {
  if (rank == sender) {
    message.fill(seed);
    OK(MPI_Send(message.data, count, message.type, 1 - rank, 0, MPI_COMM_WORLD));
  } else {
    message.clear();
    OK(MPI_Recv(message.data, message.count, message.type, sender, 0, MPI_COMM_WORLD,
                MPI_STATUS_IGNORE));
    CHECK(message.holds(seed, count));
  }
}

long huge_kibibytes() {
  std::ifstream rollup("/proc/self/smaps_rollup");
  std::string word;
  while (rollup >> word && word != "AnonHugePages:") {
  }
  long count = -1;
  rollup >> count;
  return count;
}

}  // namespace

MPI_CASE(long_messages, between_each_kind_of_buffer) {
  int seed = 0;
  for (const int count : {16'385, 33'333, 1'100'001}) {
    for (int kinds = 0; kinds < 16; ++kinds) {
      const int own = kinds >> 2 * rank;
      Numbers message(count, 1 + own % 2, kMemories[own / 2 % 2]);
      for (const int sender : {0, 1}) pass(message, sender, count - sender * 1001, ++seed);
    }
  }
}

MPI_CASE(long_messages, beyond_the_caches) {
  for (const Memory memory : kMemories) {
    Numbers message(9'000'003, 1, memory);
    pass(message, memory == Memory::from_mpi ? 1 : 0, message.count - 2, 3);
  }
}

// Enough for several trials of the other method.
MPI_CASE(long_messages, many_at_once_in_both_directions) {
  constexpr int kWindow = 6;
  for (const Memory memory : kMemories) {
    std::deque<Numbers> messages;
    for (int i = 0; i < 2 * kWindow; ++i) messages.emplace_back(20'000 + i / 2 * 777, 1, memory);
    for (int round = 0; round < 70; ++round) {
      std::array<MPI_Request, 2 * kWindow> requests{};
      for (int i = 0; i < 2 * kWindow; ++i) {
        Numbers& each = messages[i];
        if (i % 2 == rank) {
          each.fill(round + i);
          OK(MPI_Isend(each.data, each.count, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[i]));
        } else {
          OK(MPI_Irecv(each.data, each.count, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[i]));
        }
      }
      OK(MPI_Waitall(2 * kWindow, requests.data(), MPI_STATUSES_IGNORE));
      for (int i = 0; i < 2 * kWindow; ++i) CHECK(messages[i].holds(round + i));
    }
  }
}

MPI_CASE(long_messages, truncated) {
  for (const Memory memory : kMemories) {
    Numbers message(300'000, 1, memory);
    if (rank == 0) {
      message.fill(9);
      OK(MPI_Send(message.data, message.count, MPI_INT, 1, 0, MPI_COMM_WORLD));
    } else {
      CHECK_CLASS(MPI_Recv(message.data, 200'001, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                  MPI_ERR_TRUNCATE);
      CHECK(message.holds(9, 200'001));
    }
  }
}

// First the sender's part of a joint copy fails, and later the receiver's.
MPI_CASE(refused_midway, loses_nothing) {
  Numbers message(2'000'000);
  pass(message, 0, message.count, 1);
  for (const int refused : {0, 1}) {
    if (rank == refused) {
      filter_calls({SYS_process_vm_readv, SYS_process_vm_writev}, SECCOMP_RET_ERRNO | EPERM,
                   SECCOMP_RET_ALLOW);
    }
    for (int seed = 2; seed < 5; ++seed) pass(message, 0, message.count, seed + 10 * refused);
  }
}

// Whether the kernel has huge pages to give is its own affair, but they must change nothing.
MPI_CASE(huge_pages, come_only_after_many_uses) {
  Numbers message(1'500'000);
  const long before = huge_kibibytes();
  for (int seed = 0; seed < 30; ++seed) {
    pass(message, seed % 2, message.count, seed);
    const bool allowed = seed >= 8 && std::getenv("TERN_HUGE_PAGES") == nullptr;
    // A system that always uses them may fill in any gaps by itself.
    if (!allowed && before == 0) CHECK_EQ(huge_kibibytes(), 0);
  }
}

}  // namespace test
