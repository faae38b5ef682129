// Calls that need nothing of another rank, or no second try.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "mpi/pt2pt/messages.hpp"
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

const std::vector<int> kShortLengths{8, 0, 2000, 60000, 60000, 60000, 8};  // beyond a queue
constexpr int kTiny = 2500;

void send_short_messages(int to) {
  for (int seed = 0; const int length : kShortLengths) {
    Message data = message(length, seed++);
    OK(MPI_Send(data.data(), length, MPI_BYTE, to, 0, MPI_COMM_WORLD));
    data.assign(length, 0);
  }
  MPI_Datatype ends = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(2, 1, 2, MPI_INT, &ends));
  OK(MPI_Type_commit(&ends));
  for (int i = 0; i < kTiny; ++i) {
    const int three[] = {i, -1, i + 1};
    OK(MPI_Send(three, 1, ends, to, 0, MPI_COMM_WORLD));
  }
  OK(MPI_Type_free(&ends));
}

void expect_short_messages(int from) {
  for (int seed = 0; const int length : kShortLengths) expect_message(length, seed++, from, 0);
  for (int i = 0; i < kTiny; ++i) {
    int two[] = {0, 0};
    OK(MPI_Recv(two, 2, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK(two[0] == i && two[1] == i + 1);
  }
}

// Rank 2 calls MPI_Init only once rank 0 has run `begin`, and has since talked to rank 1.
template <class Begin, class End>
void check_with_late_rank(const Begin& begin, const End& end) {
  const auto sign =
      std::filesystem::temp_directory_path() / ("tern-late-" + std::to_string(getppid()));
  if (std::getenv("PMI_RANK") == std::string("2")) {
    while (!std::filesystem::remove(sign)) usleep(1000);
  }
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  if (rank == 0) begin();
  if (rank != 2) {
    OK(MPI_Sendrecv(nullptr, 0, MPI_INT, 1 - rank, 0, nullptr, 0, MPI_INT, 1 - rank, 0,
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
  if (rank == 1) {
    usleep(50000);  // so that rank 0 is asleep when the address comes
    CHECK(std::ofstream(sign).good());
  }
  end();
  OK(MPI_Finalize());
}

}  // namespace

MPI_CASE(bare_late, isend_returns) {
  const Message data = message(kRendezvous, 1);
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  check_with_late_rank(
      [&] {
        OK(MPI_Isend(data.data(), 8, MPI_BYTE, 2, 0, MPI_COMM_WORLD, &requests[0]));
        OK(MPI_Isend(data.data(), kRendezvous, MPI_BYTE, 2, 0, MPI_COMM_WORLD, &requests[1]));
      },
      [&] {
        OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        if (rank == 2) expect_message(8, 1, 0, 0), expect_message(kRendezvous, 1, 0, 0);
      });
}

MPI_CASE(bare_late_for_send, short_sends_return) {
  check_with_late_rank([] { send_short_messages(2); },
                       [] { rank == 2 ? expect_short_messages(0) : void(); });
}

// For test_environments.py, which puts rank 2 out of reach.
MPI_CASE(bare_lost, send_ends_the_job) {
  check_with_late_rank([] { OK(MPI_Send(&rank, 1, MPI_INT, 2, 0, MPI_COMM_WORLD)); },
                       [] { rank == 0 ? expect_message(0, 0, 1, 1) : void(pause()); });
}

// The pair has no connection at first, and has one the second time. What the sender has left
// behind arrives while it is outside MPI.
MPI_CASE(computing, short_sends_return) {
  const Turns turns;
  for (int time = 0; time < 2; ++time) {
    if (rank == 0) {
      Turns::await();
      send_short_messages(3);
      turns.give(3);
      Turns::await();
      OK(MPI_Recv(nullptr, 0, MPI_INT, 3, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    } else if (rank == 3) {
      turns.give(0);
      Turns::await();
      expect_short_messages(0);
      turns.give(0);
      OK(MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD));
    }
  }
}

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
