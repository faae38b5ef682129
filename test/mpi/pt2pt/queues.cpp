// The queue figures, and the budget for unexpected data.

#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "mpi/pt2pt/messages.hpp"

namespace test {
namespace {

MPIX_Queue_figures figures_of(MPI_Comm comm) {
  MPIX_Queue_figures figures;
  OK(MPIX_Queue_status(comm, &figures));
  return figures;
}

MPI_Comm duplicate_of_world() {
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  return comm;
}

void make_progress() {
  int found = 0;
  OK(MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE));
}

void signal(int other) { OK(MPI_Send(nullptr, 0, MPI_BYTE, other, 99, MPI_COMM_WORLD)); }

void await_signal(int other) {
  OK(MPI_Recv(nullptr, 0, MPI_BYTE, other, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

bool uses_shared_memory() { return std::getenv("TERN_NOLOCAL") == nullptr; }

long peak_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

// Every rank between the first and the last floods rank 0, which waits for the last. That one
// speaks only when the flood has had ample time, so the senders are stopped by nothing but the
// budget.
void flood(int length, int count) {
  const int senders = size - 2;
  std::vector<int> data(length / sizeof(int) + 1);
  const long before = peak_mebibytes();
  if (rank == size - 1) {
    sleep(2);
    signal(0);
  } else if (rank == 0) {
    await_signal(size - 1);
    for (int source = 1; source <= senders; ++source) {
      for (int i = 0; i < count / senders; ++i) {
        MPI_Status status;
        OK(MPI_Recv(data.data(), length, MPI_BYTE, source, MPI_ANY_TAG, MPI_COMM_WORLD, &status));
        CHECK_EQ(status.MPI_TAG, i);
        CHECK(length == 0 || data[0] == i);
      }
    }
    CHECK(peak_mebibytes() - before < 64);
  } else {
    for (int i = 0; i < count / senders; ++i) {
      data[0] = i;
      OK(MPI_Send(data.data(), length, MPI_BYTE, 0, i, MPI_COMM_WORLD));
    }
  }
}

// Many short messages and one of several fragments, which the receiver only looks at.
void check_first_burst(int sender, int receiver) {
  std::vector<int> lengths(40, 8);
  lengths.push_back(10000);
  Message data(10000);
  if (rank == sender) {
    usleep(100000);  // until the receiver has left MPI
    for (const int length : lengths)
      OK(MPI_Send(data.data(), length, MPI_BYTE, receiver, 1, MPI_COMM_WORLD));
  } else if (rank == receiver) {
    const auto all_seen = [] {
      const MPIX_Queue_figures figures = figures_of(MPI_COMM_WORLD);
      return figures.unseen_bytes + figures.unexpected_bytes.now >= 10320;
    };
    for (int tries = 0; tries < 20000 && !all_seen(); ++tries) usleep(1000);
    CHECK(all_seen());
    const MPIX_Queue_figures figures = figures_of(MPI_COMM_NULL);
    CHECK(figures.unseen_messages + figures.unexpected.now >= 41);
    for (const int length : lengths)
      OK(MPI_Recv(data.data(), length, MPI_BYTE, sender, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK(figures_of(MPI_COMM_WORLD).unseen_bytes < 100);  // the harness may speak next
  }
}

}  // namespace

MPI_CASE(queues, posted_receives_are_counted_for_their_communicator) {
  MPI_Comm comm = duplicate_of_world();
  const MPI_Count in_process = figures_of(MPI_COMM_NULL).posted.now;
  std::vector<MPI_Request> requests(5);
  for (MPI_Request& each : requests) OK(MPI_Irecv(nullptr, 0, MPI_BYTE, 0, 1, comm, &each));
  CHECK_EQ(figures_of(comm).posted.now, 5);
  CHECK_EQ(figures_of(MPI_COMM_NULL).posted.now, in_process + 5);
  CHECK_EQ(figures_of(MPI_COMM_SELF).posted.now, 0);
  for (MPI_Request& each : requests) OK(MPI_Cancel(&each));
  OK(MPI_Waitall(5, requests.data(), MPI_STATUSES_IGNORE));
  CHECK_EQ(figures_of(comm).posted.now, 0);
  CHECK_EQ(figures_of(comm).posted.peak, 5);
  CHECK_EQ(figures_of(MPI_COMM_NULL).posted.now, in_process);
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(queues, unexpected_messages_and_offers_are_counted) {
  MPI_Comm comm = duplicate_of_world();
  Message data = message(kRendezvous, 1);
  if (rank == 1) {
    MPI_Request offer = MPI_REQUEST_NULL;
    for (const int length : {0, 100, 20000})
      OK(MPI_Send(data.data(), length, MPI_BYTE, 0, 1, comm));
    OK(MPI_Isend(data.data(), kRendezvous, MPI_BYTE, 0, 1, comm, &offer));
    OK(MPI_Wait(&offer, MPI_STATUS_IGNORE));
  } else {
    while (figures_of(comm).rendezvous.now == 0) make_progress();
    const MPIX_Queue_figures full = figures_of(comm);
    CHECK_EQ(full.unexpected.now, 4);
    CHECK_EQ(full.unexpected_bytes.now, 20100);
    CHECK_EQ(full.rendezvous.now, 1);
    CHECK_EQ(full.rendezvous_bytes.now, kRendezvous);
    for (int i = 0; i < 4; ++i) {
      OK(MPI_Recv(data.data(), kRendezvous, MPI_BYTE, 1, 1, comm, MPI_STATUS_IGNORE));
    }
    const MPIX_Queue_figures empty = figures_of(comm);
    CHECK_EQ(empty.unexpected.now + empty.unexpected_bytes.now, 0);
    CHECK_EQ(empty.rendezvous.now + empty.rendezvous_bytes.now, 0);
    CHECK_EQ(empty.unexpected.peak, 4);
    CHECK_EQ(empty.rendezvous_bytes.peak, kRendezvous);
  }
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(queues, a_freed_communicator_leaves_nothing_in_the_figures) {
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_SELF, &comm));
  const MPI_Count before = figures_of(MPI_COMM_NULL).unexpected_bytes.now;
  OK(MPI_Send(message(77, 0).data(), 77, MPI_BYTE, 0, 0, comm));
  CHECK_EQ(figures_of(MPI_COMM_NULL).unexpected_bytes.now, before + 77);
  OK(MPI_Comm_free(&comm));
  CHECK_EQ(figures_of(MPI_COMM_NULL).unexpected_bytes.now, before);
}

// The first rounds go through the queue, and later ones through the slot, ring and copy buffer.
MPI_CASE(queues, what_has_arrived_is_seen_without_progress) {
  MPI_Comm comm = duplicate_of_world();
  Message data(1000);
  for (int round = 0; round < 6; ++round) {
    if (rank == 1) {
      await_signal(0);
      usleep(20000);  // until rank 0 has left its send
      for (const int length : {8, 0, 1000}) OK(MPI_Send(data.data(), length, MPI_BYTE, 0, 1, comm));
      continue;
    }
    signal(1);
    const auto arrived = [&] {
      const MPIX_Queue_figures figures = figures_of(comm);
      return figures.unseen_messages + figures.unexpected.now == 3;
    };
    while (!arrived()) {
      if (uses_shared_memory() || figures_of(comm).netmod_due == 0) {
        usleep(100);
      } else {
        make_progress();
      }
    }
    const MPIX_Queue_figures figures = figures_of(comm);
    CHECK_EQ(figures.unseen_bytes + figures.unexpected_bytes.now, 1008);
    CHECK_EQ(figures_of(MPI_COMM_SELF).unseen_messages, 0);
    CHECK(figures_of(MPI_COMM_NULL).unseen_messages >= figures.unseen_messages);
    for (int i = 0; i < 3; ++i) {
      OK(MPI_Recv(data.data(), 1000, MPI_BYTE, 1, 1, comm, MPI_STATUS_IGNORE));
    }
    CHECK_EQ(figures_of(comm).unseen_messages + figures_of(comm).unseen_bytes, 0);
  }
  OK(MPI_Comm_free(&comm));
}

// In a new job, so that the pair moves from the queue to a ring in the middle of the burst.
MPI_CASE(first_burst, from_the_lower_rank_is_seen_whole) { check_first_burst(0, 1); }

MPI_CASE(first_burst, from_the_higher_rank_is_seen_whole) { check_first_burst(2, 0); }

MPI_CASE(queues, the_figures_need_a_place) {
  CHECK_CLASS(MPIX_Queue_status(MPI_COMM_WORLD, nullptr), MPI_ERR_ARG);
}

// Runs with a budget of 1 MiB.
MPI_CASE(budget, a_later_tag_passes_100000_unreceived_sends) {
  constexpr int kSends = 100000;
  constexpr int kInts = 64;
  MPI_Comm comm = duplicate_of_world();
  std::vector<int> data(kSends + kInts);
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = static_cast<int>(i);
  std::vector<MPI_Request> sends(kSends);
  // Both ways at once, so that each side's answers must pass its own waiting sends.
  const int other = 1 - rank;
  for (int i = 0; i < kSends; ++i)
    OK(MPI_Isend(&data[i], kInts, MPI_INT, other, 1, comm, &sends[i]));
  OK(MPI_Sendrecv(nullptr, 0, MPI_BYTE, other, 2, nullptr, 0, MPI_BYTE, other, 2, comm,
                  MPI_STATUS_IGNORE));
  const MPIX_Queue_figures figures = figures_of(comm);
  CHECK_EQ(figures.unexpected.now, kSends);
  CHECK(figures.unexpected_bytes.peak < 3 << 20);
  CHECK(figures.rendezvous.now > kSends * 9 / 10);
  CHECK(figures.held_sends.peak > kSends * 9 / 10);
  for (int i = 0; i < kSends; ++i) {
    std::vector<int> got(kInts);
    OK(MPI_Recv(got.data(), kInts, MPI_INT, other, 1, comm, MPI_STATUS_IGNORE));
    CHECK(got.front() == i && got.back() == i + kInts - 1);
  }
  OK(MPI_Waitall(kSends, sends.data(), MPI_STATUSES_IGNORE));
  CHECK_EQ(figures_of(comm).held_sends.now, 0);
  OK(MPI_Comm_free(&comm));
}

// Last first, which would take minutes if each cancel searched the queue.
MPI_CASE(budget, held_sends_can_be_cancelled) {
  constexpr int kSends = 100000;
  MPI_Comm comm = duplicate_of_world();
  int kept = 0;
  if (rank == 1) {
    std::vector<MPI_Request> sends(kSends);
    for (MPI_Request& send : sends) OK(MPI_Isend(nullptr, 0, MPI_BYTE, 0, 1, comm, &send));
    signal(0);
    for (int i = kSends; i-- > 0;) OK(MPI_Cancel(&sends[i]));
    for (MPI_Request& send : sends) {
      MPI_Status status;
      int cancelled = 0;
      OK(MPI_Wait(&send, &status));
      OK(MPI_Test_cancelled(&status, &cancelled));
      kept += 1 - cancelled;
    }
    CHECK(kept < kSends / 2);
    CHECK_EQ(figures_of(comm).held_sends.now, 0);
  } else {
    await_signal(1);
  }
  OK(MPI_Bcast(&kept, 1, MPI_INT, 1, MPI_COMM_WORLD));
  if (rank == 0) {
    CHECK_EQ(figures_of(comm).unexpected.now, kept);
    while (kept-- > 0) OK(MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, comm, MPI_STATUS_IGNORE));
  }
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(budget, sends_are_eager_again_once_the_queue_has_drained) {
  for (int i = 0; i < 500; ++i) {
    OK(MPI_Send(message(1000, i).data(), 1000, MPI_BYTE, 1 - rank, 3, MPI_COMM_WORLD));
  }
  for (int i = 0; i < 500; ++i) expect_message(1000, i, 1 - rank, 3);
}

MPI_CASE(budget, sends_to_self_are_bounded_too) {
  const Message data = message(50000, 1);
  std::vector<MPI_Request> sends(100);
  for (MPI_Request& send : sends) {
    OK(MPI_Isend(data.data(), 50000, MPI_BYTE, rank, 4, MPI_COMM_WORLD, &send));
  }
  CHECK(figures_of(MPI_COMM_WORLD).unexpected_bytes.now < 2 << 20);
  for (std::size_t i = 0; i < sends.size(); ++i) expect_message(50000, 1, rank, 4);
  OK(MPI_Waitall(100, sends.data(), MPI_STATUSES_IGNORE));
}

MPI_CASE(flood, of_500_megabytes) { flood(1024, 500000); }

MPI_CASE(empty_flood, of_a_million) { flood(0, 1000000); }

}  // namespace test
