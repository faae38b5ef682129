// Windows under strain: an absent target, a kernel that refuses, large numbers, threads and a
// spawned peer.

#include <malloc.h>

#include <array>
#include <fstream>
#include <string>
#include <thread>

#include "mpi/rma/windows.hpp"
#include "mpid/restrictions.hpp"

using namespace test;

namespace {

std::size_t heap_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

int mappings() {
  std::ifstream maps("/proc/self/maps");
  int lines = 0;
  for (std::string line; std::getline(maps, line);) ++lines;
  return lines;
}

}  // namespace

// Rank 0 stays outside MPI until rank 1 has finished, so needing it would hang.
MPI_CASE(absent, a_target_outside_mpi_holds_nobody_up) {
  constexpr int kIncrements = 1000;
  const Turns turns;
  for (const Kind kind : kinds()) {
    const Exposed window(kind, 2 * sizeof(std::int64_t));
    if (rank == 0) {
      Turns::await();
    } else {
      for (int i = 0; i < kIncrements; ++i) increment_under_lock(window, 0);
      OK(MPI_Win_lock_all(0, window.win));
      CHECK_EQ(add(window, 0, 5, sizeof(std::int64_t)), 0);
      OK(MPI_Win_unlock_all(window.win));
      turns.give(0);
    }
    window.meet();
    CHECK_EQ(*window.own<int>(), rank == 0 ? kIncrements : 0);
    CHECK_EQ(window.own<std::int64_t>()[1], rank == 0 ? 5 : 0);
  }
}

MPI_CASE(forbidden, the_kernel_may_refuse_from_the_middle_of_an_epoch) {
  const Exposed created(Kind::over_malloc, sizeof(std::int64_t));
  const Exposed dynamic(Kind::dynamic, sizeof(std::int64_t));
  for (const Exposed* window : {&created, &dynamic}) OK(MPI_Win_lock_all(0, window->win));
  for (int round = 0; round < 4; ++round) {
    // An accumulate can then read the target, and not write it back.
    if (round == 2)
      filter_calls({SYS_process_vm_writev}, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
    for (const Exposed* window : {&created, &dynamic}) CHECK_EQ(add(*window, right(), 1), round);
  }
  for (const Exposed* window : {&created, &dynamic}) OK(MPI_Win_unlock_all(window->win));
}

MPI_CASE(large, a_million_operations_in_an_epoch_take_bounded_memory) {
  constexpr int kOperations = 1000000;
  const Exposed window(Kind::allocated, sizeof(int));
  const int one = 1;
  const std::size_t before = heap_in_use();
  OK(MPI_Win_fence(0, window.win));
  for (int i = 0; i < kOperations; ++i) {
    OK(MPI_Accumulate(&one, 1, MPI_INT, right(), 0, 1, MPI_INT, MPI_SUM, window.win));
    if (i % 10000 == 0) CHECK(heap_in_use() < before + (8 << 20));
  }
  OK(MPI_Win_fence(0, window.win));
  CHECK_EQ(*window.own<int>(), kOperations);
}

MPI_CASE(many, small_windows_take_little_memory_and_no_mappings) {
  constexpr std::size_t kWindows = 100000;
  std::vector<MPI_Win> windows(kWindows);
  const std::size_t heap_before = heap_in_use();
  const int mappings_before = mappings();
  int* last = nullptr;
  for (MPI_Win& win : windows) {
    OK(MPI_Win_allocate(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&last), &win));
  }
  CHECK(heap_in_use() - heap_before < 2048 * kWindows);
  CHECK(mappings() < mappings_before + 20);
  OK(MPI_Win_fence(0, windows.back()));
  OK(MPI_Put(&rank, 1, MPI_INT, right(), 0, 1, MPI_INT, windows.back()));
  OK(MPI_Win_fence(0, windows.back()));
  CHECK_EQ(*last, left());
  for (MPI_Win& win : windows) OK(MPI_Win_free(&win));
}

MPI_CASE(threads, share_an_epoch_and_contend_for_locks) {
  constexpr int kThreads = 3;
  constexpr int kRounds = 50;
  for (const Kind kind : {Kind::allocated, Kind::over_malloc}) {
    const Exposed counters(kind, sizeof(std::int64_t));
    const std::array<Exposed, kThreads> locked{
        Exposed(kind, sizeof(int)), Exposed(kind, sizeof(int)), Exposed(kind, sizeof(int))};
    OK(MPI_Win_lock_all(0, counters.win));
    std::vector<std::thread> threads;
    threads.reserve(kThreads);
    for (const Exposed& own : locked) {
      threads.emplace_back([&] {
        for (int round = 0; round < kRounds; ++round) {
          add(counters, round % size, 1);
          increment_under_lock(own, 0);
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    OK(MPI_Win_unlock_all(counters.win));
    counters.meet();
    std::int64_t total = *counters.own<std::int64_t>();
    OK(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD));
    CHECK_EQ(total, kThreads * kRounds * size);
    for (const Exposed& own : locked) {
      OK(MPI_Win_sync(own.win));
      CHECK_EQ(*own.own<int>(), rank == 0 ? kRounds * size : 0);
    }
  }
}

// The children run this case too.
MPI_CASE(spawned, a_window_spans_two_jobs) {
  MPI_Comm other = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&other));
  const bool is_child = other != MPI_COMM_NULL;
  std::string suite = "spawned";
  std::array<char*, 2> arguments{suite.data(), nullptr};
  if (!is_child) {
    OK(MPI_Comm_spawn(program, arguments.data(), 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                      MPI_ERRCODES_IGNORE));
  }
  MPI_Comm all = MPI_COMM_NULL;
  int ranks = 0;
  OK(MPI_Intercomm_merge(other, is_child, &all));
  OK(MPI_Comm_size(all, &ranks));
  for (const Kind kind : {Kind::allocated, Kind::over_malloc, Kind::dynamic}) {
    const Exposed window(kind, sizeof(int), all);
    for (int i = 0; i < 10 * ranks; ++i) increment_under_lock(window, i % ranks);
    window.meet();
    CHECK_EQ(*window.own<int>(), 10 * ranks);
  }
  OK(MPI_Comm_free(&all));
  OK(MPI_Comm_disconnect(&other));
}
