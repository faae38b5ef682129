// Transfers that end while a rank is outside MPI. That rank waits there for its turn, so
// a transfer that stands still is a hang.

#include <sys/wait.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "mpid/numbers.hpp"
#include "mpid/restrictions.hpp"

namespace test {
namespace {

enum class Mode { standard, synchronous, buffered, persistent, partitioned };
constexpr std::array kModes{Mode::standard, Mode::synchronous, Mode::buffered, Mode::persistent,
                            Mode::partitioned};
constexpr std::array kCounts{2, 10'000, 600'000};
constexpr int kSender = 0;
constexpr int kReceiver = 1;

MPI_Request start(Mode mode, const Numbers& message) {
  const auto [data, count, type] = std::tuple(message.data, message.count, message.type);
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request request = MPI_REQUEST_NULL;
  const bool sends = rank == kSender;
  if (mode == Mode::partitioned) {
    OK(sends
           ? MPI_Psend_init(data, 2, count / 2, type, kReceiver, 0, world, MPI_INFO_NULL, &request)
           : MPI_Precv_init(data, 2, count / 2, type, kSender, 0, world, MPI_INFO_NULL, &request));
    OK(MPI_Start(&request));
    if (sends) OK(MPI_Pready_range(0, 1, request));
  } else if (mode == Mode::persistent) {
    OK(sends ? MPI_Send_init(data, count, type, kReceiver, 0, world, &request)
             : MPI_Recv_init(data, count, type, kSender, 0, world, &request));
    OK(MPI_Start(&request));
  } else if (!sends) {
    OK(MPI_Irecv(data, count, type, kSender, 0, world, &request));
  } else if (mode == Mode::buffered) {
    OK(MPI_Bsend(data, count, type, kReceiver, 0, world));
  } else {
    OK((mode == Mode::standard ? MPI_Isend : MPI_Issend)(data, count, type, kReceiver, 0, world,
                                                         &request));
  }
  return request;
}

void finish(MPI_Request& request) {
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  if (request != MPI_REQUEST_NULL) OK(MPI_Request_free(&request));
}

bool was_cancelled(MPI_Request& request) {
  MPI_Status status;
  int cancelled = 0;
  OK(MPI_Wait(&request, &status));
  OK(MPI_Test_cancelled(&status, &cancelled));
  return cancelled != 0;
}

// Calls run(mode, message, seed) for each kind of transfer.
template <class Run>
void for_each_transfer(Run run) {
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  int seed = 0;
  for (const Mode mode : kModes) {
    for (const int count : kCounts) {
      for (const int stride : {1, 2}) {
        Numbers message(count, stride);
        if (++seed, rank == kSender) message.fill(seed);
        run(mode, message, seed);
        CHECK(message.holds(seed));
      }
    }
  }
  void* buffer = nullptr;
  int bytes = 0;
  OK(MPI_Buffer_detach(&buffer, &bytes));
}

// Whichever starts first, the absent rank has left before the other waits.
void check_with_absent(int absent) {
  const Turns turns;
  for_each_transfer([&](Mode mode, const Numbers& message, int seed) {
    const bool goes_first = (rank == absent) == (seed % 4 < 2);
    if (!goes_first) Turns::await();
    MPI_Request request = start(mode, message);
    if (goes_first || rank == absent) turns.give(1 - rank);
    if (goes_first || rank == absent) Turns::await();
    finish(request);
    if (rank != absent) turns.give(absent);
  });
}

std::filesystem::path helper_thread() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (name == "tern-helper") return task.path();
  }
  return {};
}

unsigned long long helper_status(const std::string& key, int base) {
  std::ifstream status(helper_thread() / "status");
  std::string word;
  while (status >> word && word != key) {
  }
  CHECK(status >> word);
  return std::stoull(word, nullptr, base);
}

void exchange(const Numbers& out, const Numbers& in) {
  std::array<MPI_Request, 2> requests{};
  OK(MPI_Irecv(in.data, in.count, in.type, 1 - rank, 0, MPI_COMM_WORLD, requests.data()));
  OK(MPI_Isend(out.data, out.count, out.type, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]));
  OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
}

void add_ints(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
  CHECK_EQ(gettid(), getpid());
  for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
}

}  // namespace

MPI_CASE(overlap, sender_is_absent) { check_with_absent(kSender); }

MPI_CASE(overlap, receiver_is_absent) { check_with_absent(kReceiver); }

MPI_CASE(overlap, burst_of_short_sends_leaves) {
  const Turns turns;
  std::vector<int> values(5000, -1);
  std::vector<MPI_Request> requests(values.size());
  for (int i = 0; i < std::ssize(values); ++i) {
    if (rank == kSender) {
      OK(MPI_Isend(&(values[i] = i), 1, MPI_INT, kReceiver, 0, MPI_COMM_WORLD, &requests[i]));
    } else {
      OK(MPI_Recv(&values[i], 1, MPI_INT, kSender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      CHECK_EQ(values[i], i);
    }
  }
  if (rank == kReceiver) return turns.give(kSender);
  Turns::await();
  OK(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
}

MPI_CASE(overlap, collectives_end) {
  const Turns turns;
  for (const int count : kCounts) {
    for (const int absent : {0, 1}) {
      std::vector<int> sums(count, rank + 1);
      std::vector<int> copies(count, rank);
      std::array<MPI_Request, 3> requests{};
      OK(MPI_Iallreduce(MPI_IN_PLACE, sums.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                        requests.data()));
      OK(MPI_Ibcast(copies.data(), count, MPI_INT, 1, MPI_COMM_WORLD, &requests[1]));
      OK(MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]));
      if (rank == absent) Turns::await();
      OK(MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE));
      if (rank != absent) turns.give(absent);
      CHECK(sums == std::vector(count, 3));
      CHECK(copies == std::vector(count, 1));
    }
  }
}

MPI_CASE(overlap, users_reduction_stays_on_its_thread) {
  MPI_Op add = MPI_OP_NULL;
  OK(MPI_Op_create(add_ints, 1, &add));
  int sum = rank + 1;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 1) usleep(5000);
  OK(MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, add, MPI_COMM_WORLD, &request));
  usleep(20000);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQ(sum, 3);
  OK(MPI_Op_free(&add));
}

MPI_CASE(overlap, window_is_served) {
  const Turns turns;
  std::array<int, 1000> cells{};
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_create(cells.data(), sizeof cells, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                    &window));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 0) {
    for (int round = 0, one = 1, before = -1; round < 20; ++round) {
      OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window));
      OK(MPI_Fetch_and_op(&one, &before, MPI_INT, 1, 7, MPI_SUM, window));
      OK(MPI_Win_unlock(1, window));
      CHECK_EQ(before, round);
    }
    turns.give(1);
  } else {
    Turns::await();
  }
  OK(MPI_Win_free(&window));
  CHECK_EQ(cells[7], rank * 20);
}

MPI_CASE(overlap, forked_child_leaves_the_helper_alone) {
  const Turns turns;
  Numbers message(kCounts.back(), 2);
  if (rank == kSender) message.fill(1), Turns::await();
  MPI_Request request = start(Mode::standard, message);
  if (rank == kReceiver) {
    usleep(5000);
    const pid_t child = fork();
    if (child == 0) _exit(MPI_Get_address(&child, std::array<MPI_Aint, 1>().data()));
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    turns.give(kSender);
    Turns::await();
  }
  finish(request);
  if (rank == kSender) turns.give(kReceiver);
  CHECK(message.holds(1));
}

// The receiver has posted nothing, and on one node it has no thread.
MPI_CASE(local_cancel, needs_no_receiver) {
  const Turns turns;
  for (const int count : kCounts) {
    Numbers message(count);
    if (rank == kReceiver) {
      Turns::await();
      OK(MPI_Recv(message.data, count, MPI_INT, kSender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      CHECK(message.holds(5));
    } else {
      std::vector<MPI_Request> requests(100);
      for (MPI_Request& request : requests) request = start(Mode::synchronous, message);
      for (MPI_Request& request : requests) OK(MPI_Cancel(&request));
      for (MPI_Request& request : requests) CHECK(was_cancelled(request));
      turns.give(kReceiver);
      message.fill(5);
      OK(MPI_Send(message.data, count, MPI_INT, kReceiver, 0, MPI_COMM_WORLD));
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
  }
}

// One of them fills the queue or the ring, and so has only partly gone.
MPI_CASE(local_cancel, leaves_what_has_begun_to_go) {
  const Turns turns;
  Numbers message(15'000);
  int delivered = 0;
  if (rank == kSender) {
    message.fill(4);
    Turns::await();
    std::array<MPI_Request, 24> requests{};
    for (MPI_Request& request : requests) request = start(Mode::standard, message);
    for (MPI_Request& request : requests) OK(MPI_Cancel(&request));
    for (MPI_Request& request : requests) delivered += was_cancelled(request) ? 0 : 1;
    message.clear();
    turns.give(kReceiver);
  } else {
    turns.give(kSender);
    Turns::await();
  }
  OK(MPI_Bcast(&delivered, 1, MPI_INT, kSender, MPI_COMM_WORLD));
  for (; rank == kReceiver && delivered > 0; --delivered) {
    message.clear();
    OK(MPI_Recv(message.data, message.count, MPI_INT, kSender, 0, MPI_COMM_WORLD,
                MPI_STATUS_IGNORE));
    CHECK(message.holds(4));
  }
}

// Each send is cancelled or received, and never both.
MPI_CASE(local_cancel, races_with_the_receive) {
  constexpr int kSends = 5000;
  std::vector<int> delivered;
  for (int value = 0; rank == kSender && value <= kSends; ++value) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Issend(&value, 1, MPI_INT, kReceiver, 0, MPI_COMM_WORLD, &request));
    for (int spins = value % 16; spins > 0; --spins) MPI_Wtime();
    if (value != kSends) OK(MPI_Cancel(&request));
    if (!was_cancelled(request)) delivered.push_back(value);
  }
  for (int value = -1; rank == kReceiver && value != kSends; delivered.push_back(value)) {
    MPI_Message probed = MPI_MESSAGE_NULL;
    if (value % 2 == 0) {
      OK(MPI_Recv(&value, 1, MPI_INT, kSender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    } else {
      OK(MPI_Mprobe(kSender, 0, MPI_COMM_WORLD, &probed, MPI_STATUS_IGNORE));
      OK(MPI_Mrecv(&value, 1, MPI_INT, &probed, MPI_STATUS_IGNORE));
    }
  }
  std::array<long, 2> sums{};
  const long own = std::accumulate(delivered.begin(), delivered.end(), std::ssize(delivered) << 32);
  OK(MPI_Allgather(&own, 1, MPI_LONG, sums.data(), 1, MPI_LONG, MPI_COMM_WORLD));
  CHECK_EQ(sums[0], sums[1]);
}

// The receiver watches its buffer fill, which a race detector would rightly report.
MPI_CASE(both_absent, transfers_end) {
  const Turns turns;
  for_each_transfer([&](Mode mode, const Numbers& message, int seed) {
    // A short message needs nothing more of its sender, and so may wait for the next call.
    const bool may_wait = mode != Mode::synchronous && message.count != kCounts.back();
    MPI_Request request = start(mode, message);
    if (rank == kSender) {
      Turns::await();
    } else {
      while (!may_wait && !message.holds(seed)) usleep(500);
      turns.give(kSender);
    }
    finish(request);
  });
}

MPI_CASE(helper, starts_at_need_and_then_sleeps) {
  Numbers out(100'000);
  const Numbers in(100'000);
  out.fill(rank);
  OK(MPI_Sendrecv(out.data, out.count, MPI_INT, 1 - rank, 0, in.data, in.count, MPI_INT, 1 - rank,
                  0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(helper_thread().empty());
  exchange(out, in);
  CHECK(!helper_thread().empty());
  CHECK(in.holds(1 - rank));

  const unsigned long long blocked = helper_status("SigBlk:", 16);
  for (const int signal : {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGCHLD, SIGPROF}) {
    CHECK((blocked >> (signal - 1) & 1) != 0);
  }
  // A timer or a summons may still be due, but nothing recurs.
  const unsigned long long before = helper_status("voluntary_ctxt_switches:", 10);
  usleep(200'000);
  CHECK(helper_status("voluntary_ctxt_switches:", 10) - before < 10);
}

MPI_CASE(no_helper, is_started) {
  Numbers out(100'000);
  const Numbers in(100'000);
  out.fill(rank);
  exchange(out, in);
  CHECK(in.holds(1 - rank));
  CHECK(helper_thread().empty());
}

// These need no thread: one end copies all.
MPI_CASE(no_helper, receiver_takes_from_absent_sender) {
  const Turns turns;
  for (const auto memory : {Numbers::Memory::from_malloc, Numbers::Memory::from_mpi}) {
    for (const int count : kCounts) {
      Numbers message(count, 1, memory);
      if (rank == kSender) message.fill(count);
      MPI_Request request = start(Mode::synchronous, message);
      if (rank == kSender) Turns::await();
      finish(request);
      if (rank == kReceiver) turns.give(kSender);
      CHECK(message.holds(count));
    }
  }
}

}  // namespace test
