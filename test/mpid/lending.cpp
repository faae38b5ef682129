// More senders than a rank has rings and copy buffers.

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <numeric>
#include <random>

#include "mpi/pt2pt/messages.hpp"
#include "mpid/restrictions.hpp"

using namespace test;

namespace {

constexpr std::array kMixedLengths{0, 8, 48, 200, 8, 1000, 8, 5000, 40000, kRendezvous};

void send_message(int length, unsigned seed, int to) {
  OK(MPI_Send(message(length, seed).data(), length, MPI_BYTE, to, 0, MPI_COMM_WORLD));
}

// Between rank 0 and that other one.
void expect_sum(MPI_Comm pair, int round, int other) {
  std::vector<int> values(1000, round + rank);
  OK(MPI_Allreduce(MPI_IN_PLACE, values.data(), 1000, MPI_INT, MPI_SUM, pair));
  CHECK(values == std::vector<int>(1000, 2 * round + other));
}

// Knows the transport of this rank's last transfer.
class Transports {
 public:
  Transports() {
    int index = 0;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &index));
    OK(MPI_T_event_get_index("transfer_completed", &index));
    OK(MPI_T_event_handle_alloc(index, nullptr, MPI_INFO_NULL, &registration_));
    OK(MPI_T_event_register_callback(
        registration_, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, &last_,
        [](MPI_T_event_instance event, MPI_T_event_registration, MPI_T_cb_safety, void* last) {
          OK(MPI_T_event_read(event, 0, last));
        }));
  }
  Transports(const Transports&) = delete;
  ~Transports() { OK(MPI_T_finalize()); }

  [[nodiscard]] bool last_was_fastbox() const { return last_ == 1; }

 private:
  MPI_T_event_registration registration_ = nullptr;
  int last_ = -1;
};

}  // namespace

MPI_CASE(late_pairs, each_gets_the_ring_of_a_sender_that_is_outside_mpi) {
  const Turns turns;
  const Transports transports;
  const int visits = 2 * (size - 1);
  for (int visit = 0; visit < visits; ++visit) {
    const int visitor = 1 + visit % (size - 1);
    if (rank == 0) turns.give(visitor);
    if (rank == visitor) Turns::await();
    if (rank != 0 && rank != visitor) continue;
    const int other = visitor - rank;
    for (int number = 0, has_ring = 0; has_ring == 0; ++number) {
      if (rank == visitor) send_message(8, number, 0);
      if (rank == 0) expect_message(8, number, visitor, 0);
      has_ring = transports.last_was_fastbox() ? 1 : 0;
      if (rank == 0) OK(MPI_Send(&has_ring, 1, MPI_INT, visitor, 0, MPI_COMM_WORLD));
      if (rank != 0) OK(MPI_Recv(&has_ring, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    for (const int length : kMixedLengths) {
      if (rank == visitor) send_message(length, visit, other);
      expect_message(length, visit, other, 0);
      if (rank == 0) send_message(length, visit, other);
    }
  }
  for (int other = 1; rank == 0 && other < size; ++other) turns.give(other);
  if (rank != 0) Turns::await();
}

// Rank 1 has put its first fragment in a copy buffer by the time that rank 2 takes its ring. That
// fragment then goes by the queue, and the ring comes back before the last.
MPI_CASE(lost_ring, a_long_message_outlasts_it) {
  constexpr int kCount = 8 << 20;
  constexpr int kInCopyBuffer = 5000;
  const auto ping_pong = [](int other, int length, int rounds, int pause) {
    for (int round = 0; round < rounds; ++round) {
      if (rank == 0) send_message(length, round, other);
      expect_message(length, round, other - rank, 0);
      if (rank != 0) send_message(length, round, 0);
      if (rank == 0 && pause != 0) usleep(pause);
    }
  };
  std::vector<int> sent(rank != 2 ? kCount : 0);
  std::iota(sent.begin(), sent.end(), 0);  // no two fragments are alike
  if (rank == 1) {
    ping_pong(1, kInCopyBuffer, 1000, 0);
    expect_message(kInCopyBuffer, 0, 0, 0);
    OK(MPI_Send(sent.data(), kCount, MPI_INT, 0, 0, MPI_COMM_WORLD));
  }
  if (rank == 0) {
    ping_pong(1, kInCopyBuffer, 1000, 0);
    send_message(kInCopyBuffer, 0, 1);
    OK(MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
  if (rank != 1) ping_pong(2, 8, 500, 50);
  if (rank != 0) return;
  std::vector<int> received(kCount);
  OK(MPI_Recv(received.data(), kCount, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(received == sent);
}

// Senders pause at random, so some come back just as their ring or copy buffers are being taken.
MPI_CASE(lending, messages_keep_their_order_and_content) {
  constexpr int kMessages = 1500;
  // Every rank can tell each message's length, and whether it is answered.
  const auto length_of = [](int sender, int number) {
    return number % 4 == 0 ? kMixedLengths.at((number / 4 + sender) % kMixedLengths.size())
                           : number % 60;
  };
  const auto is_answered = [](int number) { return number % 3 != 0 && number % 200 < 100; };
  if (rank == 0) {
    std::vector<int> next(size);
    for (int left = kMessages * (size - 1); left > 0; --left) {
      MPI_Status status;
      OK(MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status));
      const int sender = status.MPI_SOURCE;
      const int number = next[sender]++;
      expect_message(length_of(sender, number), number + sender, sender, 0);
      if (is_answered(number)) send_message(length_of(sender, number), number, sender);
    }
    return;
  }
  std::minstd_rand random(rank);
  for (int number = 0; number < kMessages; ++number) {
    if (random() % 150 == 0) usleep(random() % 20000);
    send_message(length_of(rank, number), number + rank, 0);
    if (is_answered(number)) expect_message(length_of(rank, number), number, 0, 0);
  }
}

// The collectives of two ranks use their copy buffers too.
MPI_CASE(lending, pairs_reduce_in_turn) {
  std::vector<MPI_Comm> pairs(size);
  for (int other = 1; other < size; ++other) {
    OK(MPI_Comm_split(MPI_COMM_WORLD, rank == 0 || rank == other ? 0 : MPI_UNDEFINED, 0,
                      &pairs[other]));
  }
  for (int visit = 0; visit < 3 * size; ++visit) {
    const int other = 1 + visit % (size - 1);
    for (int round = 0; round < 70 && pairs[other] != MPI_COMM_NULL; ++round) {
      expect_sum(pairs[other], round, other);
      if (round % 35 == 0) usleep(1000);
    }
  }
  for (int other = 1; other < size; ++other) {
    if (pairs[other] != MPI_COMM_NULL) OK(MPI_Comm_free(&pairs[other]));
  }
}

// Each rank maps the new communicator's channel at another distance from its segment.
MPI_CASE(threads_lending, a_pair_reduces_on_another_channel) {
  const std::size_t gap = (rank + 1) * (std::size_t{64} << 20);
  void* const spacer = mmap(nullptr, gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(spacer != MAP_FAILED);
  MPI_Comm pair = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &pair));
  for (int round = 0; round < 100; ++round) expect_sum(pair, round, 1);
  OK(MPI_Comm_free(&pair));
  CHECK_EQ(munmap(spacer, gap), 0);
}
