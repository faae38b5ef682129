// Partitioned point-to-point. Rank 0 sends to the last rank, which may be itself.
#include <algorithm>
#include <array>
#include <numeric>
#include <thread>
#include <vector>

#include "harness/cases.hpp"

using test::rank;
using test::size;

namespace {

// The requests of one pair; each is null on a rank that does not have it.
struct Pair {
  std::array<MPI_Request, 2> both{MPI_REQUEST_NULL, MPI_REQUEST_NULL};

  Pair() = default;
  Pair(const Pair&) = delete;
  Pair& operator=(const Pair&) = delete;
  ~Pair() {
    for (MPI_Request& request : both) {
      if (request != MPI_REQUEST_NULL) OK(MPI_Request_free(&request));
    }
  }

  MPI_Request& send() { return both[0]; }
  MPI_Request& receive() { return both[1]; }
  static bool sends() { return rank == 0; }
  static bool receives() { return rank == size - 1; }

  void init_send(const std::vector<int>& data, int partitions, int tag = 0) {
    if (!sends()) return;
    OK(MPI_Psend_init(data.data(), partitions, std::ssize(data) / partitions, MPI_INT, size - 1,
                      tag, MPI_COMM_WORLD, MPI_INFO_NULL, &send()));
  }
  void init_receive(void* data, int partitions, MPI_Count count, MPI_Datatype type, int tag = 0) {
    if (!receives()) return;
    OK(MPI_Precv_init(data, partitions, count, type, 0, tag, MPI_COMM_WORLD, MPI_INFO_NULL,
                      &receive()));
  }
  void start() {
    for (MPI_Request& request : both) {
      if (request != MPI_REQUEST_NULL) OK(MPI_Start(&request));
    }
  }
  void ready(int first, int last) {
    if (sends()) OK(MPI_Pready_range(first, last, send()));
  }
  bool arrived(int partition) {
    int flag = 0;
    OK(MPI_Parrived(receive(), partition, &flag));
    return flag != 0;
  }
  void await(int partition) {
    while (receives() && !arrived(partition)) {
    }
  }
  MPI_Status finish() {
    std::array<MPI_Status, 2> statuses{};
    OK(MPI_Waitall(2, both.data(), statuses.data()));
    return statuses[1];
  }
};

std::vector<int> counting(int length, int first) {
  std::vector<int> numbers(length);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

int count_of(const MPI_Status& status) {
  int count = -1;
  OK(MPI_Get_count(&status, MPI_INT, &count));
  return count;
}

}  // namespace

MPI_CASE(partitioned, the_two_sides_divide_the_buffer_as_they_like) {
  for (const auto [length, sent, received] : {std::array{1, 1, 1},
                                              {561, 33, 17},
                                              {561, 17, 33},
                                              {1 << 20, 4, 4096},
                                              {1 << 18, 8192, 1},
                                              {0, 3, 2}}) {
    std::vector<int> out(length);
    std::vector<int> in(length);
    Pair pair;
    pair.init_send(out, sent, 5);
    pair.init_receive(in.data(), received, length / received, MPI_INT, 5);
    for (int round = 0; round < 3; ++round) {
      const std::vector<int> expected = counting(length, round);
      pair.start();
      std::copy(expected.begin(), expected.end(), out.begin());
      for (int partition = sent - 1; Pair::sends() && partition >= 0; --partition) {
        OK(MPI_Pready(partition, pair.send()));
      }
      const MPI_Status status = pair.finish();
      if (!Pair::receives()) continue;
      CHECK(in == expected);
      CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 5 && count_of(status) == length);
    }
  }
}

MPI_CASE(partitioned, a_partition_arrives_before_the_rest_are_ready) {
  const std::vector<int> out = counting(12, 1);
  std::vector<int> in(12);
  Pair pair;
  pair.init_send(out, 4);
  pair.init_receive(in.data(), 3, 4, MPI_INT);
  pair.start();
  const std::array last_two{3, 2};
  if (Pair::sends()) OK(MPI_Pready_list(2, last_two.data(), pair.send()));
  pair.await(2);
  if (Pair::receives()) CHECK(in[8] == 9 && in[11] == 12 && !pair.arrived(0) && !pair.arrived(1));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  pair.ready(0, 1);
  pair.finish();
  if (Pair::receives()) CHECK(in == out && pair.arrived(0));
}

MPI_CASE(partitioned, partitions_may_split_elements_with_gaps) {
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Datatype element = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(3, 1, 2, MPI_INT, &spaced));
  OK(MPI_Type_create_resized(spaced, 0, 6 * sizeof(int), &element));
  OK(MPI_Type_commit(&element));
  const std::vector<int> out = counting(24, 1);
  for (const int sent : {4, 6}) {
    std::vector<int> in(48);
    Pair pair;
    pair.init_send(out, sent);
    pair.init_receive(in.data(), 2, 4, element);
    if (sent == 6) OK(MPI_Type_free(&element));
    pair.start();
    pair.ready(0, sent - 1);
    pair.await(1);
    if (Pair::receives()) CHECK_EQ(in[46], 24);
    pair.finish();
    for (int i = 0; Pair::receives() && i < 48; ++i) CHECK_EQ(in[i], i % 2 == 0 ? i / 2 + 1 : 0);
  }
  OK(MPI_Type_free(&spaced));
}

MPI_CASE(partitioned, pairs_match_by_tag_in_the_order_of_initialisation) {
  constexpr int kPairs = 3000;  // more invitations than a ring holds
  std::vector<std::vector<int>> out(kPairs);
  std::vector<int> in(kPairs, -1);
  std::vector<Pair> pairs(kPairs);
  {
    Pair never_started;
    never_started.init_send(in, 1);
    never_started.init_receive(in.data(), 1, kPairs, MPI_INT);
  }
  for (int i = 0; i < kPairs; ++i) pairs[i].init_send(out[i] = {i}, 1, i % 2);
  for (const int tag : {1, 0}) {
    for (int i = tag; i < kPairs; i += 2) pairs[i].init_receive(&in[i], 1, 1, MPI_INT, tag);
  }
  for (int i = kPairs - 1; i >= 0; --i) {
    pairs[i].start();
    pairs[i].ready(0, 0);
    pairs[i].finish();
  }
  if (Pair::receives()) CHECK(in == counting(kPairs, 0));
}

MPI_CASE(partitioned, ordinary_receives_see_none_of_it) {
  int ordinary = 0;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  OK(MPI_Irecv(&ordinary, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard));
  const std::vector<int> out{7};
  int in = 0;
  Pair pair;
  pair.init_send(out, 1);
  if (Pair::sends()) OK(MPI_Start(&pair.send()));
  pair.ready(0, 0);
  OK(MPI_Barrier(MPI_COMM_WORLD));
  pair.init_receive(&in, 1, 1, MPI_INT);
  if (Pair::receives()) OK(MPI_Start(&pair.receive()));
  pair.finish();
  const int own = 9;
  OK(MPI_Send(&own, 1, MPI_INT, rank, 0, MPI_COMM_WORLD));
  OK(MPI_Wait(&wildcard, MPI_STATUS_IGNORE));
  CHECK(ordinary == 9 && in == (Pair::receives() ? 7 : 0));
}

MPI_CASE(partitioned, a_receive_that_is_too_small_is_truncated) {
  const std::vector<int> out = counting(12, 1);
  std::vector<int> in(12);
  Pair pair;
  pair.init_send(out, 3);
  pair.init_receive(in.data(), 2, 3, MPI_INT);
  pair.start();
  pair.ready(0, 2);
  OK(MPI_Wait(&pair.send(), MPI_STATUS_IGNORE));
  if (!Pair::receives()) return;
  CHECK_CLASS(MPI_Wait(&pair.receive(), MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  CHECK(in[5] == 6 && in[6] == 0);
}

MPI_CASE(partitioned, the_null_process_and_empty_partitions_complete) {
  int data = 3;
  Pair null;
  OK(MPI_Psend_init(&data, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                    &null.send()));
  OK(MPI_Precv_init(&data, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                    &null.receive()));
  null.start();
  OK(MPI_Pready(0, null.send()));
  CHECK(null.arrived(0));
  const MPI_Status status = null.finish();
  CHECK(status.MPI_SOURCE == MPI_PROC_NULL && count_of(status) == 0 && data == 3);
  Pair empty;
  empty.init_send({}, 2);
  empty.init_receive(nullptr, 1, 0, MPI_INT);
  empty.start();
  if (Pair::sends()) OK(MPI_Pready_range(0, 1, empty.send()));
  CHECK_EQ(count_of(empty.finish()), 0);
}

MPI_CASE(partitioned, misuse_is_refused_and_changes_nothing) {
  const std::vector<int> out{1, 2};
  std::vector<int> in(2);
  MPI_Request request = MPI_REQUEST_NULL;
  const auto receive = [&](int partitions, int source, int tag) {
    return MPI_Precv_init(in.data(), partitions, 1, MPI_INT, source, tag, MPI_COMM_WORLD,
                          MPI_INFO_NULL, &request);
  };
  CHECK_CLASS(receive(2, MPI_ANY_SOURCE, 0), MPI_ERR_RANK);
  CHECK_CLASS(receive(2, 0, MPI_ANY_TAG), MPI_ERR_TAG);
  for (const int too_few : {-1, 0}) {
    CHECK_CLASS(receive(too_few, 0, 0), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Psend_init(out.data(), too_few, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                               &request),
                MPI_ERR_ARG);
  }
  CHECK_CLASS(MPI_Pready(0, MPI_REQUEST_NULL), MPI_ERR_REQUEST);
  Pair pair;
  CHECK(pair.arrived(0));  // as of any null request
  pair.init_send(out, 2);
  pair.init_receive(in.data(), 2, 1, MPI_INT);
  if (Pair::sends()) CHECK_CLASS(MPI_Pready(0, pair.send()), MPI_ERR_REQUEST);
  pair.start();
  int flag = 0;
  if (Pair::receives()) {
    CHECK_CLASS(MPI_Pready(0, pair.receive()), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Parrived(pair.receive(), 2, &flag), MPI_ERR_ARG);
  }
  if (Pair::sends()) {
    const std::array twice{1, 1};
    CHECK_CLASS(MPI_Parrived(pair.send(), 0, &flag), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Pready(-1, pair.send()), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready_range(0, 2, pair.send()), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready_list(2, twice.data(), pair.send()), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cancel(&pair.send()), MPI_ERR_REQUEST);
  }
  pair.ready(0, 1);
  pair.finish();
  if (Pair::receives()) CHECK(in == out);
}

MPI_CASE(threads_partitioned, each_thread_has_a_partition_while_another_waits) {
  constexpr int kThreads = 4;
  for (const int each : {1, 50000}) {
    std::vector<int> out(std::size_t{kThreads} * each);
    std::vector<int> in(out.size());
    Pair pair;
    pair.init_send(out, kThreads);
    pair.init_receive(in.data(), kThreads, each, MPI_INT);
    for (int round = 1; round <= 10; ++round) {
      pair.start();
      std::array<std::thread, kThreads> threads;
      for (int own = 0; own < kThreads; ++own) {
        threads.at(own) = std::thread([&, own, request = pair.send()] {
          const std::ptrdiff_t first = std::ptrdiff_t{own} * each;
          std::fill_n(out.begin() + first, each, round + own);
          if (Pair::sends()) OK(MPI_Pready(own, request));
          pair.await(own);
          if (Pair::receives()) CHECK_EQ(in[first + each - 1], round + own);
        });
      }
      OK(MPI_Wait(&pair.send(), MPI_STATUS_IGNORE));
      for (std::thread& thread : threads) thread.join();
      pair.finish();
    }
  }
}
