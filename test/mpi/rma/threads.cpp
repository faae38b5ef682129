// Threads that each have a window, and so a channel, of their own. They share a derived datatype
// and the predefined operations, and each has values of its own, so that a shared buffer would
// show.

#include <dlfcn.h>

#include <array>
#include <deque>
#include <numeric>
#include <thread>

#include "mpi/rma/windows.hpp"

namespace test {
namespace {

constexpr int kThreads = 4;
constexpr int kRounds = 3;
constexpr int kCount = 512;

// Room for every other element.
using Values = std::array<int, 2 * kCount>;
constexpr MPI_Aint kCounter = sizeof(Values);

int adjacent(int element) { return element; }
int scattered(int element) { return 2 * element + (element % 4 == 0 ? 1 : 0); }

struct Shape {
  int count;
  MPI_Datatype type;
  int (*place_of)(int element);
};

// A thread's accesses to its window at the rank on the right.
class Worker {
 public:
  Worker(const Exposed& window, int thread, Shape shape)
      : window_(window), win_(window.win), thread_(thread), shape_(shape) {}

  void run_passively() const {
    for (int round = 0; round < kRounds; ++round) {
      const Values given = values_of(rank, round);
      Values taken{};
      MPI_Request request = MPI_REQUEST_NULL;
      OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right(), 0, win_));
      put(given);
      OK(MPI_Win_flush(right(), win_));
      accumulate(given);
      OK(MPI_Rget_accumulate(given.data(), shape_.count, shape_.type, taken.data(), shape_.count,
                             shape_.type, right(), 0, shape_.count, shape_.type, MPI_SUM, win_,
                             &request));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      expect(taken.data(), 2, given);
      OK(MPI_Win_unlock(right(), win_));

      OK(MPI_Win_lock_all(0, win_));
      OK(MPI_Rget(taken.data(), shape_.count, shape_.type, right(), 0, shape_.count, shape_.type,
                  win_, &request));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      expect(taken.data(), 3, given);
      CHECK_EQ(add(window_, right(), 1, kCounter), 0);
      const std::int64_t one = 1;
      const std::int64_t zero = 0;
      std::int64_t found = -1;
      OK(MPI_Compare_and_swap(&zero, &one, &found, MPI_INT64_T, right(), kCounter, win_));
      OK(MPI_Win_flush_all(win_));
      CHECK_EQ(found, 1);
      OK(MPI_Win_sync(win_));
      OK(MPI_Win_unlock_all(win_));
    }
  }

  void run_actively(MPI_Group origin, MPI_Group target) const {
    for (int round = 0; round < kRounds; ++round) {
      const Values given = values_of(rank, round);
      Values taken{};
      OK(MPI_Win_fence(0, win_));
      put(given);
      OK(MPI_Win_fence(0, win_));
      OK(MPI_Get(taken.data(), shape_.count, shape_.type, right(), 0, shape_.count, shape_.type,
                 win_));
      OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win_));
      expect(taken.data(), 1, given);

      OK(MPI_Win_post(origin, 0, win_));
      OK(MPI_Win_start(target, 0, win_));
      accumulate(given);
      OK(MPI_Win_complete(win_));
      OK(MPI_Win_wait(win_));
      expect(window_.own<int>(), 2, values_of(left(), round));
    }
  }

 private:
  [[nodiscard]] Values values_of(int owner, int round) const {
    Values values;
    std::iota(values.begin(), values.end(), ((owner * kThreads + thread_) * kRounds + round) << 12);
    return values;
  }
  void put(const Values& given) const {
    OK(MPI_Put(given.data(), shape_.count, shape_.type, right(), 0, shape_.count, shape_.type,
               win_));
  }
  void accumulate(const Values& given) const {
    OK(MPI_Accumulate(given.data(), shape_.count, shape_.type, right(), 0, shape_.count,
                      shape_.type, MPI_SUM, win_));
  }
  void expect(const int* found, int times, const Values& given) const {
    for (int element = 0; element < kCount; ++element) {
      const int at = shape_.place_of(element);
      CHECK_EQ(found[at], times * given[at]);
    }
  }

  const Exposed& window_;
  MPI_Win win_;
  int thread_;
  Shape shape_;
};

template <class Work>
void with_a_window_each(Work work) {
  std::array<int, kCount / 2> places;
  for (int element = 0; element < kCount / 2; ++element) places[element] = scattered(element);
  MPI_Datatype table = MPI_DATATYPE_NULL;
  MPI_Datatype half = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_indexed_block(kCount / 2, 1, places.data(), MPI_INT, &table));
  OK(MPI_Type_create_resized(table, 0, sizeof(Values) / 2, &half));
  OK(MPI_Type_free(&table));
  OK(MPI_Type_commit(&half));
  for (const Kind kind : {Kind::allocated, Kind::over_malloc}) {
    std::deque<Exposed> windows;
    std::array<std::thread, kThreads> threads;
    for (int thread = 0; thread < kThreads; ++thread) {
      windows.emplace_back(kind, kCounter + sizeof(std::int64_t));
    }
    for (int thread = 0; thread < kThreads; ++thread) {
      threads[thread] = std::thread([&, thread] {
        for (const Shape shape : {Shape{kCount, MPI_INT, adjacent}, Shape{2, half, scattered}}) {
          work(Worker(windows[thread], thread, shape));
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    while (!windows.empty()) windows.pop_back();
  }
  OK(MPI_Type_free(&half));
}

MPI_CASE(threads_apart, passive_target) {
  with_a_window_each([](const Worker& worker) { worker.run_passively(); });
}

// Each load has the next call look for a GPU's driver, while other threads are in theirs.
MPI_CASE(threads_apart, libraries_come_and_go) {
  with_a_window_each([](const Worker& worker) {
    void* const library = dlopen("libBrokenLocale.so.1", RTLD_LAZY);
    CHECK(library != nullptr);
    worker.run_passively();
    CHECK_EQ(dlclose(library), 0);
  });
}

MPI_CASE(threads_apart, active_target) {
  const GroupOf origin({left()});
  const GroupOf target({right()});
  with_a_window_each(
      [&](const Worker& worker) { worker.run_actively(origin.group, target.group); });
}

}  // namespace
}  // namespace test
