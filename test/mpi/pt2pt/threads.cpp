// Point-to-point calls from several threads at once.

#include <atomic>

#include "mpi/pt2pt/messages.hpp"
#include "mpi/pt2pt/threads.hpp"

using namespace test;

MPI_CASE(threads, each_exchanges_on_its_own_tag) {
  in_threads(4, [](int tag) {
    for (unsigned round = 0; round < 150; ++round) {
      const int length = round % 30 == 0 ? kRendezvous : static_cast<int>(round * 41);
      const Message sent = message(length, round + tag);
      MPI_Request request = MPI_REQUEST_NULL;
      OK(MPI_Isend(sent.data(), length, MPI_BYTE, next_rank(), tag, MPI_COMM_WORLD, &request));
      expect_message(length, round + tag, previous_rank(), tag);
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
  });
}

MPI_CASE(threads, one_wakes_the_others_from_sleep) {
  MPI_Request generalized = MPI_REQUEST_NULL;
  OK(MPI_Grequest_start(nullptr, nullptr, nullptr, nullptr, &generalized));
  in_threads(4, [&, handle = generalized](int number) {
    if (number == 1) OK(MPI_Wait(&generalized, MPI_STATUS_IGNORE));
    if (number > 1) expect_message(8, number, rank, number);
    if (number != 0) return;
    for (const int tag : {3, 2}) {
      let_others_fall_asleep();
      OK(MPI_Ssend(message(8, tag).data(), 8, MPI_BYTE, rank, tag, MPI_COMM_WORLD));
    }
    let_others_fall_asleep();
    OK(MPI_Grequest_complete(handle));
  });
  CHECK_EQ(generalized, MPI_REQUEST_NULL);
}

MPI_CASE(threads, those_that_spin_do_not_starve_one_that_works) {
  std::atomic<bool> finished = false;
  in_threads(3, [&](int number) {
    for (int found = 0; number != 0 && !finished;) {
      OK(MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
    }
    for (int round = 0; number == 0 && round < 200; ++round) {
      int got = -1;
      OK(MPI_Sendrecv(&round, 1, MPI_INT, next_rank(), 0, &got, 1, MPI_INT, previous_rank(), 0,
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      CHECK_EQ(got, round);
    }
    finished = true;
  });
}

MPI_CASE(threads, matched_probes_share_out_the_messages) {
  constexpr int kEach = 100;
  std::atomic<int> sum = 0;
  in_threads(4, [&](int number) {
    for (int i = 1; number == 0 && i <= 3 * kEach; ++i) {
      OK(MPI_Send(&i, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD));
    }
    for (int i = 0; number != 0 && i < kEach; ++i) {
      MPI_Message probed = MPI_MESSAGE_NULL;
      int value = 0;
      OK(MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &probed, MPI_STATUS_IGNORE));
      OK(MPI_Mrecv(&value, 1, MPI_INT, &probed, MPI_STATUS_IGNORE));
      sum += value;
    }
  });
  CHECK_EQ(sum, 3 * kEach * (3 * kEach + 1) / 2);
}
