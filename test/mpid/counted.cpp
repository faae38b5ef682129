// Loops for test_valgrind.py, in which no counted call has to wait.

#include <algorithm>
#include <array>

#include "harness/cases.hpp"

namespace test {
namespace {

constexpr int kMessages = 6400;
constexpr int kWindow = 64;

// With calls that are not counted, until the pair has its rings.
void warm_up() {
  for (int i = 0; i < 100; ++i) {
    OK(MPI_Sendrecv(nullptr, 0, MPI_BYTE, 1 - rank, 0, nullptr, 0, MPI_BYTE, 1 - rank, 0,
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
}

// Until there is a message for each posted receive, or one if none is posted.
void await_messages() {
  MPIX_Queue_figures figures{};
  do {
    OK(MPIX_Queue_status(MPI_COMM_WORLD, &figures));
  } while (figures.unseen_messages + figures.unexpected.now < std::max(figures.posted.now, 1L));
}

}  // namespace

MPI_CASE(counted, blocking) {
  warm_up();
  for (long i = 0; i < kMessages; ++i) {
    long got = -1;
    if (rank == 0) OK(MPI_Send(&i, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD));
    if (rank == 0) await_messages();
    OK(MPI_Recv(&got, 1, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (rank == 1) OK(MPI_Send(&i, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD));
    CHECK_EQ(got, i);
  }
}

// Rank 1 answers a window once it has it all, so that rank 0 finds the whole answer waiting.
MPI_CASE(counted, nonblocking) {
  warm_up();
  std::array<long, kWindow> got{};
  std::array<MPI_Request, 2 * kWindow> requests{};
  for (long round = 0; round < kMessages / kWindow; ++round) {
    requests.fill(MPI_REQUEST_NULL);
    for (int i = 0; i < kWindow; ++i) {
      OK(MPI_Irecv(&got[i], 1, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, &requests[i]));
    }
    if (rank == 1) OK(MPI_Waitall(kWindow, requests.data(), MPI_STATUSES_IGNORE));
    for (int i = 0; i < kWindow; ++i) {
      OK(MPI_Isend(&round, 1, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, &requests[kWindow + i]));
    }
    if (rank == 0) await_messages();
    OK(MPI_Waitall(2 * kWindow, requests.data(), MPI_STATUSES_IGNORE));
    CHECK_EQ(got.back(), round);
  }
}

}  // namespace test
