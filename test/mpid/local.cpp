// Calls that need nothing of another rank, or no second try.

#include <unistd.h>

#include "harness/cases.hpp"
#include "mpid/restrictions.hpp"

namespace test {
namespace {

constexpr int kAhead = 900;  // of the message that is looked for

// The last rank sends while rank 0 is outside MPI, and then found() has one try.
template <class Found>
void check_first_try(const Found& found) {
  const Turns turns;
  const int sender = size - 1;
  // Each pair gets its ring or connection, and where there are many the rings then go cold.
  for (int i = 0; i < 100; ++i) {
    for (int other = 1; other < size; ++other) {
      if (rank != 0 && rank != other) continue;
      OK(MPI_Sendrecv(nullptr, 0, MPI_INT, other - rank, 0, nullptr, 0, MPI_INT, other - rank, 0,
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
  }
  if (rank == 0) {
    int flag = 0;
    for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.02;) {
      OK(MPI_Iprobe(sender, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE));
    }
    turns.give(sender);
    Turns::await();
    usleep(20000);
    CHECK(found(sender));
    for (int i = 0, got = -1; i < kAhead; ++i) {
      OK(MPI_Recv(&got, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      CHECK_EQ(got, i);
    }
  } else if (rank == sender) {
    Turns::await();
    for (int i = 0; i <= kAhead; ++i) OK(MPI_Send(&i, 1, MPI_INT, 0, i / kAhead, MPI_COMM_WORLD));
    turns.give(0);
  }
}

}  // namespace

MPI_CASE(arrived, is_found_by_the_first_probe) {
  check_first_try([](int sender) {
    int flag = 0;
    int got = -1;
    OK(MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE));
    OK(MPI_Recv(&got, 1, MPI_INT, sender, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    return flag != 0 && got == kAhead;
  });
}

MPI_CASE(arrived, is_found_by_the_first_matched_probe) {
  check_first_try([](int sender) {
    int flag = 0;
    int got = -1;
    MPI_Message message = MPI_MESSAGE_NULL;
    OK(MPI_Improbe(sender, 1, MPI_COMM_WORLD, &flag, &message, MPI_STATUS_IGNORE));
    if (flag != 0) OK(MPI_Mrecv(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE));
    return got == kAhead;
  });
}

MPI_CASE(arrived, is_found_by_the_first_test) {
  check_first_try([](int sender) {
    int flag = 0;
    int got = -1;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Irecv(&got, 1, MPI_INT, sender, 1, MPI_COMM_WORLD, &request));
    OK(MPI_Test(&request, &flag, MPI_STATUS_IGNORE));
    return flag != 0 && got == kAhead;
  });
}

}  // namespace test
