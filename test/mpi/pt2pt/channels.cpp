// Threads on channels of their own: by communicator, and by tag with the hints.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <functional>
#include <utility>

#include "mpi/pt2pt/messages.hpp"
#include "mpi/pt2pt/threads.hpp"

using namespace test;

namespace {

// Duplicates of the world.
class Communicators : public std::vector<MPI_Comm> {
 public:
  explicit Communicators(int count, MPI_Info hints = MPI_INFO_NULL) : vector(count) {
    for (MPI_Comm& comm : *this) OK(MPI_Comm_dup_with_info(MPI_COMM_WORLD, hints, &comm));
  }
  Communicators(const Communicators&) = delete;
  ~Communicators() {
    for (MPI_Comm& comm : *this) {
      if (comm != MPI_COMM_NULL) OK(MPI_Comm_free(&comm));
    }
  }
};

struct NoWildcards {
  explicit NoWildcards(const char* value = "true") {
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "mpi_assert_no_any_tag", value));
    OK(MPI_Info_set(info, "mpi_assert_no_any_source", value));
  }
  NoWildcards(const NoWildcards&) = delete;
  ~NoWildcards() { OK(MPI_Info_free(&info)); }

  MPI_Info info = MPI_INFO_NULL;
};

void pass_round(MPI_Comm comm, int tag, int length, unsigned seed) {
  const Message sent = message(length, seed);
  Message got(length);
  std::array<MPI_Request, 2> requests{};
  OK(MPI_Isend(sent.data(), length, MPI_BYTE, next_rank(), tag, comm, &requests[0]));
  OK(MPI_Irecv(got.data(), length, MPI_BYTE, previous_rank(), tag, comm, &requests[1]));
  OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  CHECK(got == sent);
}

void exchange_for_a_while(MPI_Comm comm, int tag, int rounds = 100) {
  for (int round = 0; round < rounds; ++round) {
    pass_round(comm, tag, round % 40 == 39 ? kRendezvous : round * 13, round + tag);
  }
}

// Runs `others` while a thread is stopped inside the library, in `call`, at its first read of a
// page.
void while_one_is_inside(const std::function<void(void* page)>& call,
                         const std::function<void()>& others) {
  static std::atomic<bool> inside;
  static std::atomic<bool> may_go_on;
  inside = may_go_on = false;
  void* const page = mmap(nullptr, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct sigaction hold {};
  hold.sa_flags = SA_RESETHAND;
  hold.sa_handler = [](int /*signal*/) {
    for (inside = true; !may_go_on;) usleep(100);
  };
  CHECK_EQ(sigaction(SIGSEGV, &hold, nullptr), 0);
  in_threads(2, [&](int number) {
    if (number == 0) return call(page);
    while (!inside) usleep(100);
    others();
    CHECK_EQ(mprotect(page, getpagesize(), PROT_READ), 0);
    may_go_on = true;
  });
  CHECK_EQ(munmap(page, getpagesize()), 0);
}

void send_to_self_from(void* page, MPI_Comm comm, int tag) {
  long got = -1;
  OK(MPI_Sendrecv(page, 1, MPI_LONG, rank, tag, &got, 1, MPI_LONG, rank, tag, comm,
                  MPI_STATUS_IGNORE));
  CHECK_EQ(got, 0);
}

MPI_Comm blamed = MPI_COMM_NULL;
void blame(MPI_Comm* comm, int* /*code*/, ...) { blamed = *comm; }

}  // namespace

MPI_CASE(threads_apart, on_communicators) {
  const Communicators comms(2);
  while_one_is_inside([&](void* page) { send_to_self_from(page, comms[0], 0); },
                      [&] { exchange_for_a_while(comms[1], 0, 1000); });
}

MPI_CASE(threads_apart, on_tags) {
  const Communicators comms(1, NoWildcards().info);
  while_one_is_inside([&](void* page) { send_to_self_from(page, comms[0], 0); },
                      [&] { exchange_for_a_while(comms[0], 1, 1000); });
}

MPI_CASE(threads_apart, on_partitions) {
  const Communicators comms(1);
  std::array<long, 2> got{-1, -1};
  std::array<MPI_Request, 2> requests{};
  while_one_is_inside(
      [&](void* page) {
        OK(MPI_Psend_init(page, 2, 1, MPI_LONG, 0, 0, comms[0], MPI_INFO_NULL, &requests[0]));
        OK(MPI_Precv_init(got.data(), 2, 1, MPI_LONG, 0, 0, comms[0], MPI_INFO_NULL, &requests[1]));
        OK(MPI_Startall(2, requests.data()));
        OK(MPI_Pready(0, requests[0]));
      },
      [&] { OK(MPI_Pready(1, requests[0])); });
  OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  CHECK(got == (std::array<long, 2>{}));
  for (MPI_Request& request : requests) OK(MPI_Request_free(&request));
}

MPI_CASE(threads_channels, outnumbered_by_communicators) {
  const Communicators comms(18);
  in_threads(3, [&](int number) {
    for (int each = number; each < 18; each += 3) exchange_for_a_while(comms[each], 0, 40);
  });
}

MPI_CASE(threads_channels, are_made_and_freed_beside_traffic) {
  const Communicators parents(3);
  in_threads(3, [&](int number) {
    if (number == 0) return exchange_for_a_while(parents[0], 0, 400);
    for (int round = 0; round < 10; ++round) {
      MPI_Comm comm = MPI_COMM_NULL;
      MPI_Datatype type = MPI_DATATYPE_NULL;
      OK(MPI_Comm_dup(parents[number], &comm));
      OK(MPI_Type_vector(2, 1, 2, MPI_INT, &type));
      OK(MPI_Type_commit(&type));
      const std::array sent{round, 0, number};
      std::array got{-1, -1, -1};
      std::array<MPI_Request, 2> requests{};
      OK(MPI_Irecv(got.data(), 1, type, previous_rank(), 0, comm, &requests[0]));
      OK(MPI_Issend(sent.data(), 1, type, next_rank(), 0, comm, &requests[1]));
      // The transfers have the last references.
      OK(MPI_Type_free(&type));
      OK(MPI_Comm_free(&comm));
      OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
      CHECK(got == (std::array{round, -1, number}));
    }
  });
}

MPI_CASE(threads_channels, share_a_datatype) {
  const Communicators comms(2);
  const std::array lengths{1, 2, 1};
  const std::array places{0, 2, 7};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_indexed(3, lengths.data(), places.data(), MPI_INT, &type));
  OK(MPI_Type_commit(&type));
  in_threads(2, [&](int number) {
    for (int round = 1; round <= 300; ++round) {
      std::array<int, 16> sent{};
      std::array<int, 16> got{};
      sent.fill(round);
      OK(MPI_Sendrecv(sent.data(), 2, type, rank, 0, got.data(), 2, type, rank, 0, comms[number],
                      MPI_STATUS_IGNORE));
      CHECK_EQ(std::ranges::count(got, round), 8);
    }
  });
  OK(MPI_Type_free(&type));
}

// A wait drops its last reference while holding only a channel, and a lane's receive then fails.
MPI_CASE(threads_channels, a_lane_outlasts_its_communicator) {
  Communicators comms(1, NoWildcards().info);
  std::array<MPI_Request, 2> requests{};
  OK(MPI_Ibarrier(comms[0], &requests[0]));
  OK(MPI_Irecv(nullptr, 0, MPI_INT, rank, 15, comms[0], &requests[1]));
  OK(MPI_Send(&rank, 1, MPI_INT, rank, 15, comms[0]));
  OK(MPI_Comm_free(&comms[0]));
  in_threads(1, [&](int /*number*/) {
    CHECK_CLASS(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
  });
}

// The send that a wait needs can start only once a rendezvous on another channel is over.
MPI_CASE(threads_channels, all_move_whichever_is_waited_on) {
  const Communicators comms(2);
  for (const bool asleep : {false, true}) {
    Message data = message(kRendezvous, 1);
    if (rank == 0) {
      MPI_Request request = MPI_REQUEST_NULL;
      data.assign(kRendezvous, 0);
      in_threads(1, [&](int /*number*/) {
        for (int i = 0; i < 200; ++i) send_to_self_from(data.data(), comms[0], 1);
        OK(MPI_Irecv(data.data(), kRendezvous, MPI_BYTE, 1, 0, comms[0], &request));
      });
      OK(MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, comms[1], MPI_STATUS_IGNORE));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      CHECK(data == message(kRendezvous, 1));
    } else if (rank == 1) {
      if (asleep) let_others_fall_asleep();
      OK(MPI_Ssend(data.data(), kRendezvous, MPI_BYTE, 0, 0, comms[0]));
      OK(MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, comms[1]));
    }
  }
}

MPI_CASE(threads_channels, sleepers_wake_in_any_order) {
  const Communicators comms(3);
  for (const bool beside_busy_thread : {false, true}) {
    std::atomic<int> awake = 0;
    in_threads(5, [&](int number) {
      if (number < 3) {
        int got = -1;
        OK(MPI_Recv(&got, 1, MPI_INT, previous_rank(), 0, comms[number], MPI_STATUS_IGNORE));
        CHECK_EQ(got, number);
        ++awake;
      } else if (number == 3) {
        for (const int each : {1, 2, 0}) {
          let_others_fall_asleep();
          OK(MPI_Send(&each, 1, MPI_INT, next_rank(), 0, comms[each]));
        }
      }
      for (int found = 0; number == 4 && beside_busy_thread && awake < 2;) {
        OK(MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE));
      }
    });
  }
}

MPI_CASE(threads_channels, one_wait_spans_several) {
  const Communicators comms(3);
  std::array<int, 3> got{};
  std::array<MPI_Request, 3> requests{};
  for (int i = 0; i < 3; ++i) {
    OK(MPI_Irecv(&got[i], 1, MPI_INT, previous_rank(), 0, comms[i], &requests[i]));
  }
  std::atomic<int> taken = 0;
  in_threads(2, [&](int number) {
    for (int turn = 0; turn < 3; ++turn) {
      const int each = 2 - turn;
      if (number == 0) {
        while (taken < turn) std::this_thread::yield();
        if (turn == 1) let_others_fall_asleep();
        OK(MPI_Ssend(&each, 1, MPI_INT, next_rank(), 0, comms[each]));
      } else {
        int index = -1;
        OK(MPI_Waitany(3, requests.data(), &index, MPI_STATUS_IGNORE));
        CHECK_EQ(got.at(index), index);
        ++taken;
      }
    }
  });
}

MPI_CASE(threads_channels, tags_are_spread_and_each_keeps_its_order) {
  const Communicators comms(1, NoWildcards().info);
  in_threads(4, [&](int number) { exchange_for_a_while(comms[0], number * 5); });

  // A send and its receive meet whichever call makes either.
  OK(MPI_Comm_attach_buffer(comms[0], MPI_BUFFER_AUTOMATIC, 0));
  for (int tag = 0; tag < 20; ++tag) {
    std::array<MPI_Request, 2> requests{};
    std::array<int, 4> got{};
    const std::array sent{1, 2, 3, 4};
    OK(MPI_Bsend(&sent[0], 1, MPI_INT, next_rank(), tag, comms[0]));
    OK(MPI_Send_init(&sent[1], 1, MPI_INT, next_rank(), tag, comms[0], &requests[0]));
    OK(MPI_Start(&requests[0]));
    MPI_Message first = MPI_MESSAGE_NULL;
    OK(MPI_Mprobe(MPI_ANY_SOURCE, tag, comms[0], &first, MPI_STATUS_IGNORE));
    OK(MPI_Mrecv(&got[0], 1, MPI_INT, &first, MPI_STATUS_IGNORE));
    OK(MPI_Sendrecv(&sent[2], 1, MPI_INT, next_rank(), tag + 1, &got[1], 1, MPI_INT,
                    previous_rank(), tag, comms[0], MPI_STATUS_IGNORE));
    OK(MPI_Isendrecv(&sent[3], 1, MPI_INT, next_rank(), tag, &got[2], 1, MPI_INT, previous_rank(),
                     tag + 1, comms[0], &requests[1]));
    OK(MPI_Recv(&got[3], 1, MPI_INT, previous_rank(), tag, comms[0], MPI_STATUS_IGNORE));
    OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    OK(MPI_Request_free(&requests[0]));
    CHECK(got == sent);
  }
}

MPI_CASE(threads_channels, a_lanes_error_is_its_communicators) {
  Communicators comms(1, NoWildcards().info);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_create_errhandler(blame, &handler));
  OK(MPI_Comm_set_errhandler(comms[0], handler));
  OK(MPI_Errhandler_free(&handler));
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Irecv(nullptr, 0, MPI_INT, rank, 7, comms[0], &request));
  OK(MPI_Send(&rank, 1, MPI_INT, rank, 7, comms[0]));
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  CHECK_EQ(std::exchange(blamed, MPI_COMM_NULL), comms[0]);
  CHECK_CLASS(MPI_Send(&rank, 1, MPI_INT, size, 7, comms[0]), MPI_ERR_RANK);
  CHECK_EQ(blamed, comms[0]);
}

MPI_CASE(threads_lanes, a_broken_promise_is_refused) {
  const Communicators comms(1, NoWildcards().info);
  OK(MPI_Comm_set_info(comms[0], NoWildcards("false").info));
  int got = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_CLASS(MPI_Irecv(&got, 1, MPI_INT, 0, MPI_ANY_TAG, comms[0], &request), MPI_ERR_TAG);
  CHECK_CLASS(MPI_Sendrecv_replace(&got, 1, MPI_INT, rank, 0, rank, MPI_ANY_TAG, comms[0],
                                   MPI_STATUS_IGNORE),
              MPI_ERR_TAG);
}

MPI_CASE(threads_lanes, need_the_promise_of_every_rank) {
  const Communicators comms(1, NoWildcards(rank == 0 ? "false" : "true").info);
  if (rank == 1) OK(MPI_Send(&rank, 1, MPI_INT, 0, 9, comms[0]));
  if (rank != 0) return;
  int got = 0;
  OK(MPI_Recv(&got, 1, MPI_INT, 1, MPI_ANY_TAG, comms[0], MPI_STATUS_IGNORE));
  CHECK_EQ(got, 1);
}

// Only one rank has threads, so the other stays on its one channel.
MPI_CASE(bare_mixed_levels, agree_on_a_channel) {
  int provided = 0;
  const bool threaded = std::getenv("MANY_THREADS") != nullptr;
  OK(MPI_Init_thread(nullptr, nullptr, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                     &provided));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
  exchange_for_a_while(Communicators(1, NoWildcards().info)[0], 3);
  OK(MPI_Finalize());
}
