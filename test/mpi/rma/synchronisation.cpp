// Epochs and locks, and their misuse.

#include <algorithm>

#include "mpi/rma/windows.hpp"

using namespace test;

namespace {

int put_one(const Exposed& window, int target, const int& value = size) {
  return MPI_Put(&value, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window.win);
}

// Only the target knows what a dynamic window has attached, so its refusal may come at the flush.
void check_refused(const Exposed& window, int code) {
  const int flushed = MPI_Win_flush_all(window.win);
  CHECK(code == MPI_SUCCESS || flushed == MPI_SUCCESS);
  CHECK_CLASS(code != MPI_SUCCESS ? code : flushed, MPI_ERR_RMA_RANGE);
}

}  // namespace

MPI_CASE(epochs, an_origin_waits_for_the_post) {
  const GroupOf origins({left()});
  const GroupOf targets({right()});
  for (const Kind kind : kinds()) {
    const Exposed window(kind, sizeof(int));
    for (int round = 1; round <= 30; ++round) {
      const int mode = round % 3 == 0 ? MPI_MODE_NOCHECK : 0;
      *window.own<int>() = -1;
      OK(MPI_Win_post(origins.group, mode, window.win));
      if (mode != 0) OK(MPI_Barrier(MPI_COMM_WORLD));
      OK(MPI_Win_start(targets.group, mode, window.win));
      OK(put_one(window, right(), round));
      OK(MPI_Win_complete(window.win));
      for (int done = round % 2; done == 0;) OK(MPI_Win_test(window.win, &done));
      if (round % 2 != 0) OK(MPI_Win_wait(window.win));
      CHECK_EQ(*window.own<int>(), round);
    }
  }
}

MPI_CASE(epochs, empty_groups_and_the_null_rank_do_nothing) {
  const Exposed window(Kind::allocated, sizeof(int));
  OK(MPI_Win_post(MPI_GROUP_EMPTY, 0, window.win));
  OK(MPI_Win_start(MPI_GROUP_EMPTY, 0, window.win));
  OK(MPI_Put(&size, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window.win));
  OK(MPI_Win_complete(window.win));
  OK(MPI_Win_wait(window.win));
  OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, MPI_PROC_NULL, 0, window.win));
  OK(MPI_Win_unlock(MPI_PROC_NULL, window.win));
  CHECK_EQ(*window.own<int>(), 0);
}

MPI_CASE(epochs, an_exclusive_lock_excludes_from_near_and_far) {
  constexpr int kRounds = 60;
  for (const Kind kind : kinds()) {
    const Exposed window(kind, sizeof(int));
    for (int round = 0; round < kRounds; ++round) increment_under_lock(window, 0);
    window.meet();
    CHECK_EQ(*window.own<int>(), rank == 0 ? kRounds * size : 0);
  }
}

MPI_CASE(epochs, readers_that_poll_see_whole_writes_and_starve_no_writer) {
  constexpr int kWrites = 20;
  const Exposed window(Kind::allocated, 2 * sizeof(int));
  for (int value = 1; rank == size - 1 && value <= kWrites; ++value) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win));
    OK(put_one(window, 0, value));
    OK(MPI_Win_flush(0, window.win));
    OK(MPI_Put(&value, 1, MPI_INT, 0, sizeof(int), 1, MPI_INT, window.win));
    OK(MPI_Win_unlock(0, window.win));
  }
  for (int seen[2] = {}; seen[0] != kWrites;) {
    OK(rank % 2 == 0 ? MPI_Win_lock_all(0, window.win)
                     : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
    OK(MPI_Get(seen, 2, MPI_INT, 0, 0, 2, MPI_INT, window.win));
    OK(rank % 2 == 0 ? MPI_Win_unlock_all(window.win) : MPI_Win_unlock(0, window.win));
    CHECK_EQ(seen[0], seen[1]);
  }
}

MPI_CASE(epochs, a_waiting_writer_does_not_keep_out_the_reader_that_a_holder_awaits) {
  const Exposed window(Kind::allocated, sizeof(int));
  if (rank == 0) OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 2) increment_under_lock(window, 0);
  if (rank == 1) {
    for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.02;)
      OK(MPI_Win_sync(window.win));
    int seen = -1;
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
    OK(MPI_Get(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win));
    OK(MPI_Win_unlock(0, window.win));
    CHECK_EQ(seen, 0);
    OK(MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD));
  }
  if (rank == 0 && size > 1)
    OK(MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  if (rank == 0) OK(MPI_Win_unlock(0, window.win));
  window.meet();
  CHECK_EQ(*window.own<int>(), rank == 0 && size > 2 ? 1 : 0);
}

MPI_CASE(epochs, a_target_that_polls_its_own_memory_is_served) {
  for (const Kind kind : kinds()) {
    const Exposed window(kind, sizeof(std::int64_t));
    OK(MPI_Win_lock_all(0, window.win));
    add(window, right(), 1);
    while (add(window, rank, 0) == 0) continue;
    window.meet();
    add(window, right(), 1);
    while (*window.own<volatile std::int64_t>() != 2) OK(MPI_Win_sync(window.win));
    OK(MPI_Win_unlock_all(window.win));
  }
}

MPI_CASE(epochs, an_access_outside_its_epoch_is_refused) {
  const GroupOf self({rank});
  for (const Kind kind : kinds()) {
    const Exposed window(kind, sizeof(int));
    const int zero = 0;
    CHECK_CLASS(put_one(window, right()), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_fence(0, window.win));
    OK(put_one(window, right(), zero));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
    CHECK_CLASS(put_one(window, right()), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_lock(MPI_LOCK_SHARED, right(), 0, window.win));
    OK(put_one(window, right(), zero));
    if (size > 1) CHECK_CLASS(put_one(window, rank), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_unlock(right(), window.win));
    CHECK_CLASS(put_one(window, right()), MPI_ERR_RMA_SYNC);
    window.meet();
    OK(MPI_Win_post(self.group, 0, window.win));
    OK(MPI_Win_start(self.group, 0, window.win));
    OK(put_one(window, rank, zero));
    if (size > 1) CHECK_CLASS(put_one(window, right()), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_complete(window.win));
    CHECK_CLASS(put_one(window, rank), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_wait(window.win));
    window.meet();
    CHECK_EQ(*window.own<int>(), 0);
  }
}

MPI_CASE(epochs, epochs_do_not_mix) {
  Exposed window(Kind::allocated, sizeof(int));
  const MPI_Win win = window.win;
  int flag = 0;
  for (const int code : {MPI_Win_unlock(0, win), MPI_Win_unlock_all(win), MPI_Win_flush(0, win),
                         MPI_Win_flush_local_all(win), MPI_Win_complete(win), MPI_Win_wait(win),
                         MPI_Win_test(win, &flag)}) {
    CHECK_CLASS(code, MPI_ERR_RMA_SYNC);
  }
  OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
  for (const int code : {MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_Win_lock_all(0, win),
                         MPI_Win_fence(0, win), MPI_Win_start(MPI_GROUP_EMPTY, 0, win),
                         MPI_Win_unlock_all(win), MPI_Win_free(&window.win)}) {
    CHECK_CLASS(code, MPI_ERR_RMA_SYNC);
  }
  OK(MPI_Win_unlock(0, win));
  OK(MPI_Win_fence(0, win));
  OK(put_one(window, rank));
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_flush(rank, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_fence(1, win), MPI_ERR_ASSERT);
  OK(MPI_Win_fence(0, win));
  CHECK_CLASS(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win), MPI_ERR_RANK);
}

MPI_CASE(epochs, an_access_outside_the_window_moves_no_byte) {
  constexpr int kInts = 30000;
  MPI_Datatype alternate = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(kInts / 2 + 1, 1, 2, MPI_INT, &alternate));
  OK(MPI_Type_commit(&alternate));
  for (const Kind kind : kinds()) {
    const Exposed window(kind, kInts * sizeof(int));
    const MPI_Win win = window.win;
    const int to = right();
    std::vector<int> buffer(kInts + 1, 1);
    int* const ones = buffer.data();
    const MPI_Aint start = window.at(to);
    const MPI_Aint astride = window.at(to, kInts * sizeof(int) - 1);
    OK(MPI_Win_lock_all(0, win));
    check_refused(window, MPI_Put(ones, 1, MPI_INT, to, astride, 1, MPI_INT, win));
    check_refused(window, MPI_Get(ones, 1, MPI_INT, to, astride, 1, MPI_INT, win));
    check_refused(window, MPI_Put(ones, 1, MPI_INT, to, INT64_MAX, 1, MPI_INT, win));
    check_refused(window, MPI_Put(ones, kInts + 1, MPI_INT, to, start, kInts + 1, MPI_INT, win));
    check_refused(window, MPI_Get(ones, kInts + 1, MPI_INT, to, start, kInts + 1, MPI_INT, win));
    check_refused(window, MPI_Put(ones, kInts / 2 + 1, MPI_INT, to, start, 1, alternate, win));
    check_refused(window, MPI_Accumulate(ones, kInts + 1, MPI_INT, to, start, kInts + 1, MPI_INT,
                                         MPI_SUM, win));
    check_refused(window, MPI_Fetch_and_op(ones, ones + 1, MPI_INT, to, astride, MPI_SUM, win));
    check_refused(window, MPI_Compare_and_swap(ones, ones, ones + 1, MPI_INT, to, astride, win));
    MPI_Request request = MPI_REQUEST_NULL;
    const int started = MPI_Rget(ones, 1, MPI_INT, to, astride, 1, MPI_INT, win, &request);
    check_refused(window, started != MPI_SUCCESS ? started : MPI_Wait(&request, MPI_STATUS_IGNORE));
    if (kind != Kind::dynamic) {
      CHECK_CLASS(MPI_Put(ones, 1, MPI_INT, to, -1, 1, MPI_INT, win), MPI_ERR_DISP);
    }
    OK(MPI_Win_unlock_all(win));
    window.meet();
    CHECK_EQ(std::count(window.own<int>(), window.own<int>() + kInts, 0), kInts);
    CHECK_EQ(std::count(buffer.begin(), buffer.end(), 1), kInts + 1);
  }
  OK(MPI_Type_free(&alternate));
}

MPI_CASE(epochs, detached_memory_is_out_of_reach) {
  const Exposed window(Kind::dynamic, sizeof(int));
  const int zero = 0;
  OK(MPI_Win_lock_all(0, window.win));
  OK(put_one(window, right(), zero));
  OK(MPI_Win_flush_all(window.win));
  window.meet();
  OK(MPI_Win_detach(window.win, window.own<int>()));
  window.meet();
  check_refused(window, put_one(window, right()));
  OK(MPI_Win_unlock_all(window.win));
  window.meet();
  CHECK_EQ(*window.own<int>(), 0);
}

MPI_CASE(epochs, bad_operands_are_named) {
  const Exposed window(Kind::allocated, 64);
  const MPI_Win win = window.win;
  double values[2] = {};
  MPI_Op own = MPI_OP_NULL;
  OK(MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &own));
  OK(MPI_Win_lock_all(0, win));
  for (const MPI_Op op : {own, MPI_NO_OP, MPI_BAND}) {
    CHECK_CLASS(MPI_Accumulate(values, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, op, win), MPI_ERR_OP);
  }
  OK(MPI_Get_accumulate(values, 0, MPI_BYTE, values + 1, 0, MPI_BYTE, 0, 0, 0, MPI_BYTE, MPI_SUM,
                        win));
  CHECK_CLASS(MPI_Accumulate(values, 1, MPI_DOUBLE, 0, 0, 1, MPI_LONG, MPI_SUM, win), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Compare_and_swap(values, values, values + 1, MPI_DOUBLE, 0, 0, win),
              MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Put(values, 2, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, win), MPI_ERR_TRUNCATE);
  CHECK_CLASS(MPI_Get(values, 1, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, win), MPI_ERR_TRUNCATE);
  CHECK_CLASS(MPI_Get(values, 1, MPI_DOUBLE, size, 0, 1, MPI_DOUBLE, win), MPI_ERR_RANK);
  OK(MPI_Get(values, 1, MPI_DOUBLE, rank, 0, 1, MPI_DOUBLE, win));  // the short way is now open
  CHECK_CLASS(MPI_Put(nullptr, 1, MPI_DOUBLE, rank, 0, 1, MPI_DOUBLE, win), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Put(values, -1, MPI_DOUBLE, rank, 0, -1, MPI_DOUBLE, win), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Get(values, 1, MPI_DOUBLE, rank, 0, -1, MPI_DOUBLE, win), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Get(values, 1, MPI_DOUBLE, rank, 0, 1, MPI_DATATYPE_NULL, win), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Fetch_and_op(nullptr, values, MPI_LONG, 0, 0, MPI_SUM, win), MPI_ERR_ARG);
  OK(MPI_Win_unlock_all(win));
  OK(MPI_Op_free(&own));
}
