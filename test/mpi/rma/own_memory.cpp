// Windows over the program's own memory, whose operations either rank may come to perform. Rank 0
// is the target of all the others.

#include <algorithm>
#include <chrono>
#include <deque>
#include <numeric>
#include <random>

#include "mpi/rma/windows.hpp"
#include "mpid/restrictions.hpp"

using namespace test;

namespace {

// The window has a slice of this many for each rank. Rank 0's holds counters that all add to.
constexpr int kSliceCells = 48 << 10;
constexpr int kCounters = 2000;
constexpr MPI_Aint kCell = sizeof(unsigned);

// Random operations on this rank's slice, checked against a copy of it.
class RandomOrigin {
 public:
  explicit RandomOrigin(const Exposed& window) : window_(window), random_(rank) {}

  // Accumulates need no flush between them, whatever they overlap.
  void accumulate_some() {
    for (int left = 1 + below(40); left > 0; --left) {
      const Cells cells = some_cells();
      const int form = below(6);
      if (form == 0) {
        swap_at(cells.first);
      } else {
        accumulate(cells, form % 2 == 0 ? MPI_SUM : MPI_REPLACE, form > 3);
      }
      // Its neighbour, which may be merged with it.
      if (cells.first + 1 < kSliceCells) accumulate({cells.first + 1, 1, 1}, MPI_SUM, false);
    }
  }
  void put_some() {
    for (Cells cells = some_cells(); cells.end() <= kSliceCells && below(30) != 0;) {
      const std::vector<unsigned>& input = new_input(cells.count);
      for (int i = 0; i < cells.count; ++i) copy_[cells.at(i)] = input[i];
      with_type(cells, [&](MPI_Aint disp, int count, MPI_Datatype type) {
        OK(MPI_Put(input.data(), cells.count, MPI_UNSIGNED, 0, disp, count, type, window_.win));
      });
      const int next = cells.end() + below(2);
      cells = some_cells();
      cells.first = next;
    }
  }
  void get_some(bool by_request) {
    for (int left = 1 + below(10); left > 0; --left) {
      const Cells cells = some_cells();
      Fetched& fetched = expect(cells);
      with_type(cells, [&](MPI_Aint disp, int count, MPI_Datatype type) {
        if (!by_request || below(2) == 0) {
          return OK(MPI_Get(fetched.got.data(), cells.count, MPI_UNSIGNED, 0, disp, count, type,
                            window_.win));
        }
        MPI_Request request = MPI_REQUEST_NULL;
        OK(MPI_Rget(fetched.got.data(), cells.count, MPI_UNSIGNED, 0, disp, count, type,
                    window_.win, &request));
        // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Rget.
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK(fetched.got == fetched.expected);
      });
    }
  }
  // Once they are complete.
  void check_results() {
    for (const Fetched& each : fetched_) CHECK(each.got == each.expected);
    fetched_.clear();
    inputs_.clear();
  }
  [[nodiscard]] const std::vector<unsigned>& copy() const { return copy_; }

 private:
  struct Cells {
    [[nodiscard]] int at(int index) const { return first + index * stride; }
    [[nodiscard]] int end() const { return at(count - 1) + 1; }
    int first;
    int count;
    int stride;
  };
  struct Fetched {
    std::vector<unsigned> expected;
    std::vector<unsigned> got;
  };

  int below(int limit) { return static_cast<int>(random_() % limit); }

  // Most are short. The longest fill more than a batch.
  Cells some_cells() {
    const int form = below(40);
    Cells cells{0, 1 + below(3), 1};
    if (form == 0) cells.count = 1 + below(kSliceCells);
    if (form == 1) cells.count = 1 + below(3000);
    if (form == 2) cells = {0, 1 + below(700), 2 + below(60)};
    if (form == 3) cells = {0, 1 + below(40), 600};
    cells.first = below(below(2) == 0 ? kSliceCells - cells.end() + 1 : 1);
    return cells;
  }
  const std::vector<unsigned>& new_input(int count) {
    std::vector<unsigned>& input = inputs_.emplace_back(count);
    std::iota(input.begin(), input.end(), random_());
    return input;
  }
  Fetched& expect(Cells cells) {
    Fetched& fetched = fetched_.emplace_back();
    fetched.got.resize(cells.count);
    for (int i = 0; i < cells.count; ++i) fetched.expected.push_back(copy_[cells.at(i)]);
    return fetched;
  }
  template <class Call>
  void with_type(Cells cells, const Call& call) const {
    const MPI_Aint disp = window_.at(0, (rank * kSliceCells + cells.first) * kCell);
    if (cells.stride == 1) return call(disp, cells.count, MPI_UNSIGNED);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    OK(MPI_Type_vector(cells.count, 1, cells.stride, MPI_UNSIGNED, &type));
    call(disp, 1, committed(type));
    OK(MPI_Type_free(&type));
  }

  void accumulate(Cells cells, MPI_Op op, bool fetches) {
    const std::vector<unsigned>& input = new_input(cells.count);
    unsigned* const result = fetches ? expect(cells).got.data() : nullptr;
    for (int i = 0; i < cells.count; ++i) {
      copy_[cells.at(i)] = input[i] + (op == MPI_SUM ? copy_[cells.at(i)] : 0);
    }
    with_type(cells, [&](MPI_Aint disp, int count, MPI_Datatype type) {
      OK(fetches ? MPI_Get_accumulate(input.data(), cells.count, MPI_UNSIGNED, result, cells.count,
                                      MPI_UNSIGNED, 0, disp, count, type, op, window_.win)
                 : MPI_Accumulate(input.data(), cells.count, MPI_UNSIGNED, 0, disp, count, type, op,
                                  window_.win));
    });
  }
  void swap_at(int cell) {
    std::vector<unsigned>& operands = inputs_.emplace_back(2, random_());
    operands[1] = copy_[cell] + below(2);
    unsigned* const result = expect({cell, 1, 1}).got.data();
    if (operands[1] == copy_[cell]) copy_[cell] = operands[0];
    with_type({cell, 1, 1}, [&](MPI_Aint disp, int /*count*/, MPI_Datatype type) {
      OK(MPI_Compare_and_swap(operands.data(), &operands[1], result, type, 0, disp, window_.win));
    });
  }

  const Exposed& window_;
  std::minstd_rand random_;
  std::vector<unsigned> copy_ = std::vector<unsigned>(kSliceCells);
  std::deque<std::vector<unsigned>> inputs_;
  std::deque<Fetched> fetched_;
};

void add_to_counters(const Exposed& window) {
  static const std::vector<unsigned> ones(kCounters, 1);
  OK(MPI_Accumulate(ones.data(), kCounters, MPI_UNSIGNED, 0, window.at(0), kCounters, MPI_UNSIGNED,
                    MPI_SUM, window.win));
}

// `complete` ends what the origins have issued.
template <class Complete>
void operate(const Exposed& window, RandomOrigin& origin, int rounds, bool passive,
             const Complete& complete) {
  for (int round = 0; round < rounds; ++round) {
    for (int stage = 0; stage < 3; ++stage) {
      if (rank != 0 && stage == 0) origin.accumulate_some();
      if (rank != 0 && stage == 1) origin.put_some();
      if (rank != 0 && stage == 2) origin.get_some(passive);
      if (rank != 0) add_to_counters(window);
      complete();
      origin.check_results();
    }
  }
}

void check_content(const Exposed& window, const RandomOrigin& origin, unsigned additions) {
  window.meet();
  std::vector<unsigned> all(rank == 0 ? size * kSliceCells : 0);
  OK(MPI_Gather(origin.copy().data(), kSliceCells, MPI_UNSIGNED, all.data(), kSliceCells,
                MPI_UNSIGNED, 0, MPI_COMM_WORLD));
  if (rank != 0) return;
  std::fill_n(all.begin(), kCounters, additions);
  CHECK(std::equal(all.begin(), all.end(), window.own<unsigned>()));
}

// The target runs `meanwhile`, which says how often it added to the counters; the origins end with
// `finished`.
template <class Meanwhile, class Finished>
void operate_passively(const Meanwhile& meanwhile, const Finished& finished) {
  constexpr int kRounds = 60;
  for (const Kind kind : {Kind::over_malloc, Kind::dynamic}) {
    const Exposed window(kind, size * kSliceCells * kCell);
    RandomOrigin origin(window);
    unsigned additions = 3 * kRounds * (size - 1);
    OK(MPI_Win_lock_all(0, window.win));
    if (rank == 0) {
      additions += meanwhile(window);
    } else {
      operate(window, origin, kRounds, true, [&] { OK(MPI_Win_flush(0, window.win)); });
      finished();
    }
    OK(MPI_Win_unlock_all(window.win));
    check_content(window, origin, additions);
  }
}

void spin_outside_mpi(std::chrono::nanoseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) continue;
}

// Rank 1 tells rank 0, once all origins are here.
void release_target(const Turns& turns, MPI_Comm origins) {
  OK(MPI_Barrier(origins));
  if (rank == 1) turns.give(0);
}

}  // namespace

MPI_CASE(own_memory, the_target_polls) {
  operate_passively([](const Exposed&) { return 0; }, [] {});
}

// It stays away for about as long as an origin waits, so that both reach for the same operations.
MPI_CASE(own_memory, the_target_comes_and_goes) {
  const auto come_and_go = [](const Exposed& window) {
    std::minstd_rand random(size);
    unsigned additions = 0;
    MPI_Request over = MPI_REQUEST_NULL;
    OK(MPI_Ibarrier(MPI_COMM_WORLD, &over));
    for (int done = 0; done == 0;) {
      spin_outside_mpi(std::chrono::nanoseconds(random() % (64 << random() % 12)));
      if (random() % 4 == 0) add_to_counters(window), ++additions;
      OK(MPI_Test(&over, &done, MPI_STATUS_IGNORE));
    }
    return additions;  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows only of waits.
  };
  operate_passively(come_and_go, [] {
    MPI_Request over = MPI_REQUEST_NULL;
    OK(MPI_Ibarrier(MPI_COMM_WORLD, &over));
    OK(MPI_Wait(&over, MPI_STATUS_IGNORE));  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  });
}

// Now and then the target is late enough for its origins to take over.
MPI_CASE(own_memory, active_epochs) {
  constexpr int kRounds = 10;
  std::vector<int> others(size - 1);
  std::iota(others.begin(), others.end(), 1);
  const GroupOf partners(rank == 0 ? others : std::vector{0});
  int epochs = 0;
  const auto dawdle = [&] {
    if (rank == 0 && ++epochs % 7 == 0) spin_outside_mpi(std::chrono::microseconds(1200));
  };
  for (const Kind kind : {Kind::over_malloc, Kind::dynamic}) {
    const Exposed window(kind, size * kSliceCells * kCell);
    RandomOrigin origin(window);
    OK(MPI_Win_fence(0, window.win));
    operate(window, origin, kRounds, false, [&] { dawdle(), OK(MPI_Win_fence(0, window.win)); });

    unsigned additions = 3 * kRounds * (size - 1);
    const auto begin = [&] {
      OK((rank == 0 ? MPI_Win_post : MPI_Win_start)(partners.group, 0, window.win));
    };
    const auto end = [&] { OK((rank == 0 ? MPI_Win_wait : MPI_Win_complete)(window.win)); };
    begin();
    operate(window, origin, kRounds, false, [&] {
      dawdle();
      end();
      additions += size - 1;
      if (rank == 0) CHECK_EQ(window.own<unsigned>()[kCounters - 1], additions);
      begin();
    });
    end();
    check_content(window, origin, additions);
  }
}

// More flushes than a batch's positions can count without wrapping.
MPI_CASE(own_memory_absent, a_long_series) {
  constexpr int kFlushes = 33000;
  const Turns turns;
  const Exposed window(Kind::over_malloc, sizeof(std::int64_t));
  if (rank == 0) Turns::await();
  if (rank != 1) return;
  OK(MPI_Win_lock_all(0, window.win));
  for (int i = 0; i < kFlushes; ++i) CHECK_EQ(add(window, 0, 1), i);
  OK(MPI_Win_unlock_all(window.win));
  turns.give(0);
}

MPI_CASE(own_memory_absent, the_origins_do_it_all) {
  const Turns turns;
  MPI_Comm origins = MPI_COMM_NULL;
  OK(MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &origins));
  operate_passively([](const Exposed&) { return Turns::await(), 0; },
                    [&] { release_target(turns, origins); });
  OK(MPI_Comm_free(&origins));
}

// The target attaches and detaches at random, and rank 1 tries every cell.
MPI_CASE(own_memory_absent, exactly_the_attached_regions_are_reached) {
  constexpr int kRegions = 600;
  const Turns turns;
  const Exposed window(Kind::dynamic, 1);
  std::vector<int> cells(2 * kRegions);
  std::iota(cells.begin(), cells.end(), 0);
  int* first = cells.data();
  OK(MPI_Bcast(static_cast<void*>(&first), 1, MPI_AINT, 0, MPI_COMM_WORLD));
  std::vector<bool> attached(kRegions);
  std::minstd_rand random(size);
  for (const int changes : {5, 40, 2 * kRegions, kRegions}) {
    for (int change = 0; change < changes; ++change) {
      const std::size_t region = random() % kRegions;
      attached[region].flip();
      if (rank != 0) continue;
      int* const base = &cells[2 * region];
      OK(attached[region] ? MPI_Win_attach(window.win, base, sizeof *base)
                          : MPI_Win_detach(window.win, base));
      if (attached[region]) CHECK_CLASS(MPI_Win_attach(window.win, base, 1), MPI_ERR_RMA_ATTACH);
    }
    window.meet();
    if (rank == 0) Turns::await();
    if (rank != 1) continue;
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
    for (int cell = 0; cell < 2 * kRegions; ++cell) {
      const bool reached = cell % 2 == 0 && attached[cell / 2];
      int value = -1;
      CHECK_CLASS(MPI_Get(&value, 1, MPI_INT, 0, reinterpret_cast<MPI_Aint>(first + cell), 1,
                          MPI_INT, window.win),
                  reached ? MPI_SUCCESS : MPI_ERR_RMA_RANGE);
      OK(MPI_Win_flush_local(0, window.win));
      CHECK_EQ(value, reached ? cell : -1);
    }
    OK(MPI_Win_unlock(0, window.win));
    turns.give(0);
  }
}

// The origin can read the target but not write it, and must leave it all that it has not done.
MPI_CASE(own_memory_refused, an_origin_gives_back_what_it_took_over) {
  const Turns turns;
  const Exposed window(Kind::over_malloc, sizeof(std::int64_t));
  if (rank == 0) return Turns::await();
  OK(MPI_Win_lock_all(0, window.win));
  CHECK_EQ(add(window, 0, 1), 0);
  filter_calls({SYS_process_vm_writev}, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
  const std::int64_t one = 1;
  std::int64_t before[3] = {};
  OK(MPI_Fetch_and_op(&one, &before[0], MPI_INT64_T, 0, 0, MPI_NO_OP, window.win));
  OK(MPI_Fetch_and_op(&one, &before[1], MPI_INT64_T, 0, 0, MPI_SUM, window.win));
  OK(MPI_Fetch_and_op(&one, &before[2], MPI_INT64_T, 0, 0, MPI_SUM, window.win));
  for (int pass = 0; pass < 10; ++pass) OK(MPI_Win_sync(window.win));
  turns.give(0);
  OK(MPI_Win_flush(0, window.win));
  CHECK(before[0] == 1 && before[1] == 1 && before[2] == 2);
  CHECK_EQ(add(window, 0, 0), 3);
  OK(MPI_Win_unlock_all(window.win));
}
