// Messages whose every byte can be checked.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/cases.hpp"

namespace test {

using Message = std::vector<unsigned char>;

inline Message message(std::size_t length, unsigned seed) {
  Message bytes(length);
  // It does not repeat within 16 MiB at a fragment's distance, so one in the wrong place shows.
  for (std::size_t i = 0; i < length; ++i) {
    bytes[i] = (i * 131 + (i >> 8) + (i >> 16) * (i % 2 * 2 + 1) + seed * 7 + 1) & 0xff;
  }
  return bytes;
}

// Lengths on both sides of each point where the path or the protocol changes.
inline const std::vector<int> kLengths{0,     1,     3,      7,      8,       17,     33,    48,
                                       49,    240,   241,    4096,   4097,    16385,  32769, 65536,
                                       65537, 99999, 262144, 262145, 1000003, 4194305};
constexpr int kRendezvous = 300000;

inline int count_of(const MPI_Status& status, MPI_Datatype type = MPI_BYTE) {
  int count = -1;
  OK(MPI_Get_count(&status, type, &count));
  return count;
}

inline bool was_cancelled(const MPI_Status& status) {
  int flag = 0;
  OK(MPI_Test_cancelled(&status, &flag));
  return flag != 0;
}

inline int next_rank() { return (rank + 1) % size; }
inline int previous_rank() { return (rank + size - 1) % size; }

inline void expect_message(int length, unsigned seed, int source, int tag) {
  Message got(length + 1, 0xee);
  MPI_Status status;
  OK(MPI_Recv(got.data(), length + 1, MPI_BYTE, source, tag, MPI_COMM_WORLD, &status));
  CHECK_EQ(count_of(status), length);
  CHECK_EQ(got.back(), 0xee);
  got.pop_back();
  CHECK(got == message(length, seed));
}

}  // namespace test
