// What each operation does, on every kind of window.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "mpi/rma/windows.hpp"

using namespace test;

namespace {

std::vector<int> numbers(int count, int first) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// A type of ints, and the index of each in packed order.
struct Pattern {
  MPI_Datatype type;
  std::vector<int> indices;
};

Pattern pattern_of(MPI_Datatype type, int span) {
  Pattern pattern{committed(type), {}};
  int bytes = 0;
  OK(MPI_Type_size(type, &bytes));
  pattern.indices.resize(bytes / sizeof(int));
  OK(MPI_Sendrecv(numbers(span, 0).data(), 1, type, 0, 0, pattern.indices.data(), bytes / 4,
                  MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
  return pattern;
}

// Each has kInts ints among kSpan: several pieces, by bytes and by runs.
constexpr int kInts = 9000;
constexpr int kSpan = 4 * kInts;

std::vector<Pattern> patterns() {
  std::array<MPI_Datatype, 4> types{};
  OK(MPI_Type_contiguous(kInts, MPI_INT, types.data()));
  OK(MPI_Type_vector(kInts / 3, 3, 7, MPI_INT, &types[1]));
  std::vector<int> lengths;
  std::vector<int> starts;
  for (int run = 0; run < kInts / 2; ++run) {
    lengths.push_back(1 + run % 3);
    starts.push_back(kSpan - 8 * (run + 1) + run % 5);
  }
  OK(MPI_Type_indexed(kInts / 2, lengths.data(), starts.data(), MPI_INT, &types[2]));
  const std::array<int, 3> whole{30, 30, 40};
  const std::array<int, 3> part{15, 20, 30};
  const std::array<int, 3> corner{7, 3, 5};
  OK(MPI_Type_create_subarray(3, whole.data(), part.data(), corner.data(), MPI_ORDER_C, MPI_INT,
                              &types[3]));
  std::vector<Pattern> all;
  all.reserve(types.size());
  for (const MPI_Datatype type : types) all.push_back(pattern_of(type, kSpan));
  return all;
}

void move_between(const Exposed& window, const Pattern& origin, const Pattern& target,
                  bool passive) {
  const std::vector<int> source = numbers(kSpan, 1);
  std::vector<int> got(kSpan);
  std::vector<int> fetched(kSpan);
  const int to = right();
  const auto complete = [&] {
    OK(passive ? MPI_Win_flush(to, window.win) : MPI_Win_fence(0, window.win));
    window.meet();
  };
  std::fill_n(window.own<int>(), kSpan, 0);
  if (passive) OK(MPI_Win_lock_all(0, window.win));
  complete();
  OK(MPI_Put(source.data(), 1, origin.type, to, window.at(to), 1, target.type, window.win));
  complete();
  OK(MPI_Accumulate(source.data(), 1, origin.type, to, window.at(to), 1, target.type, MPI_SUM,
                    window.win));
  OK(MPI_Get_accumulate(source.data(), 1, origin.type, fetched.data(), 1, target.type, to,
                        window.at(to), 1, target.type, MPI_SUM, window.win));
  complete();
  OK(MPI_Get(got.data(), 1, origin.type, to, window.at(to), 1, target.type, window.win));
  complete();
  if (passive) OK(MPI_Win_unlock_all(window.win));

  std::vector<int> expected_window(kSpan);
  std::vector<int> expected_got(kSpan);
  std::vector<int> expected_fetched(kSpan);
  for (int i = 0; i < kInts; ++i) {
    const int value = source[origin.indices[i]];
    expected_window[target.indices[i]] = expected_got[origin.indices[i]] = 3 * value;
    expected_fetched[target.indices[i]] = 2 * value;
  }
  CHECK(std::equal(expected_window.begin(), expected_window.end(), window.own<int>()));
  CHECK(got == expected_got);
  CHECK(fetched == expected_fetched);
}

}  // namespace

MPI_CASE(operations, put_and_get_of_every_length_touch_only_their_bytes) {
  constexpr int kLongest = 100000;
  for (const Kind kind : kinds()) {
    const Exposed window(kind, (kLongest + 2) * sizeof(int));
    OK(MPI_Win_lock_all(0, window.win));
    for (const int count : {0, 1, 2, 3, 1000, 4096, 4097, 20000, kLongest}) {
      const std::vector<int> sent = numbers(count, count + rank);
      std::vector<int> got(count + 1, -1);
      const MPI_Aint place = window.at(right(), sizeof(int));
      OK(MPI_Put_c(sent.data(), count, MPI_INT, right(), place, count, MPI_INT, window.win));
      OK(MPI_Win_flush(right(), window.win));
      OK(MPI_Get_c(got.data(), count + 1, MPI_INT, right(), place, count, MPI_INT, window.win));
      OK(MPI_Win_flush_local(right(), window.win));
      CHECK(std::equal(sent.begin(), sent.end(), got.begin()) && got.back() == -1);
      window.meet();
      const int* own = window.own<int>();
      CHECK(own[0] == 0 && own[count + 1] == 0);
      CHECK(std::vector(own + 1, own + 1 + count) == numbers(count, count + left()));
      window.meet();
    }
    OK(MPI_Win_unlock_all(window.win));
  }
}

MPI_CASE(operations, derived_types_on_both_sides) {
  std::vector<Pattern> all = patterns();
  for (const Kind kind : kinds()) {
    const Exposed window(kind, kSpan * sizeof(int));
    for (std::size_t i = 0; i < all.size(); ++i) {
      move_between(window, all[0], all[i], i % 2 == 0);
      move_between(window, all[i], all[(i + 1) % all.size()], i % 2 == 0);
    }
  }
  for (Pattern& pattern : all) OK(MPI_Type_free(&pattern.type));
}

MPI_CASE(operations, pairs_with_holes_are_reduced_whole) {
  struct Pair {
    short value;
    short hole;
    int index;
  };
  constexpr int kCount = 7000;
  for (const Kind kind : kinds()) {
    const Exposed window(kind, kCount * sizeof(Pair));
    std::vector<Pair> own(kCount);
    for (int i = 0; i < kCount; ++i) own[i] = {static_cast<short>(1 + (i + rank) % size), 9, rank};
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
    OK(MPI_Accumulate(own.data(), kCount, MPI_SHORT_INT, 0, window.at(0), kCount, MPI_SHORT_INT,
                      MPI_MAXLOC, window.win));
    OK(MPI_Win_unlock(0, window.win));
    window.meet();
    for (int i = 0; rank == 0 && i < kCount; ++i) {
      const Pair& best = window.own<Pair>()[i];
      CHECK(best.value == size && best.hole == 0 && best.index == size - 1 - i % size);
    }
  }
}

// The target has never asked for the pair.
MPI_CASE(operations, unnamed_pairs_and_nan_are_accumulated) {
  struct Pair {
    double value;
    std::int64_t index;
  };
  constexpr std::int64_t kFar = std::int64_t{1} << 40;
  for (const Kind kind : kinds()) {
    const Exposed window(kind, 2 * sizeof(Pair) + sizeof(double));
    if (rank != 0 || size == 1) {
      MPI_Datatype type = MPI_DATATYPE_NULL;
      OK(MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT64_T, &type));
      const double odd = rank == size - 1 ? NAN : 5;
      const std::array<Pair, 2> own{{{1.0 + rank, kFar + rank}, {odd, kFar + rank}}};
      OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
      OK(MPI_Accumulate(own.data(), 2, type, 0, window.at(0), 2, type, MPI_MAXLOC, window.win));
      OK(MPI_Accumulate(&odd, 1, MPI_DOUBLE, 0, window.at(0, sizeof own), 1, MPI_DOUBLE, MPI_MAX,
                        window.win));
      OK(MPI_Win_unlock(0, window.win));
    }
    window.meet();
    if (rank != 0) continue;
    const Pair* const best = window.own<Pair>();
    CHECK(best[0].value == size && best[0].index == kFar + size - 1);
    CHECK(std::isnan(best[1].value) && best[1].index == kFar + size - 1);
    CHECK(std::isnan(window.own<double>()[4]));
  }
}

// On two nodes, stores, cross-memory attach and the server all meet at rank 0's counters.
MPI_CASE(operations, accumulates_of_every_form_are_atomic_together) {
  constexpr int kRounds = 100;
  constexpr int kCounters = 64;
  for (const Kind kind : kinds()) {
    const Exposed window(kind, kCounters * sizeof(std::int64_t));
    const std::vector<std::int64_t> ones(kCounters, 1);
    OK(MPI_Win_lock_all(0, window.win));
    for (int round = 0; round < kRounds; ++round) {
      OK(MPI_Accumulate(ones.data(), kCounters, MPI_INT64_T, 0, window.at(0), kCounters,
                        MPI_INT64_T, MPI_SUM, window.win));
      std::int64_t seen = add(window, 0, 1);
      for (std::int64_t guess = -1; guess != seen;) {
        guess = seen;
        const std::int64_t next = guess + 1;
        OK(MPI_Compare_and_swap(&next, &guess, &seen, MPI_INT64_T, 0, window.at(0), window.win));
        OK(MPI_Win_flush(0, window.win));
      }
    }
    OK(MPI_Win_unlock_all(window.win));
    window.meet();
    CHECK_EQ(window.own<std::int64_t>()[0], rank == 0 ? 3 * kRounds * size : 0);
    CHECK_EQ(window.own<std::int64_t>()[kCounters - 1], rank == 0 ? kRounds * size : 0);
  }
}

MPI_CASE(operations, accumulates_from_one_origin_keep_their_order) {
  for (const Kind kind : kinds()) {
    const Exposed window(kind, sizeof(double));
    const int to = right();
    const std::array<double, 3> given{5, 3, 100};
    std::array<double, 2> seen{};
    double both = 7;
    OK(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, window.win));
    OK(MPI_Accumulate(given.data(), 1, MPI_DOUBLE, to, window.at(to), 1, MPI_DOUBLE, MPI_REPLACE,
                      window.win));
    OK(MPI_Fetch_and_op(&given[1], seen.data(), MPI_DOUBLE, to, window.at(to), MPI_PROD,
                        window.win));
    OK(MPI_Get_accumulate(nullptr, -1, MPI_DATATYPE_NULL, &seen[1], 1, MPI_DOUBLE, to,
                          window.at(to), 1, MPI_DOUBLE, MPI_NO_OP, window.win));
    OK(MPI_Fetch_and_op(&both, &both, MPI_DOUBLE, to, window.at(to), MPI_SUM, window.win));
    OK(MPI_Accumulate(&given[2], 1, MPI_DOUBLE, to, window.at(to), 1, MPI_DOUBLE, MPI_MIN,
                      window.win));
    OK(MPI_Win_unlock(to, window.win));
    window.meet();
    CHECK(seen[0] == 5 && seen[1] == 15 && both == 15 && *window.own<double>() == 22);
  }
}

MPI_CASE(operations, a_request_frees_its_buffers) {
  for (const Kind kind : kinds()) {
    const Exposed window(kind, 80000 * sizeof(int));
    const int to = right();
    OK(MPI_Win_lock_all(0, window.win));
    for (const int count : {1, 80000}) {
      std::vector<int> buffer = numbers(count, 1);
      std::vector<int> result(count);
      MPI_Request request = MPI_REQUEST_NULL;
      OK(MPI_Rput(buffer.data(), count, MPI_INT, to, window.at(to), count, MPI_INT, window.win,
                  &request));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      std::fill(buffer.begin(), buffer.end(), 10);
      OK(MPI_Win_flush_all(window.win));
      OK(MPI_Raccumulate(buffer.data(), count, MPI_INT, to, window.at(to), count, MPI_INT, MPI_SUM,
                         window.win, &request));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      std::fill(buffer.begin(), buffer.end(), 100);
      OK(MPI_Rget_accumulate(buffer.data(), count, MPI_INT, result.data(), count, MPI_INT, to,
                             window.at(to), count, MPI_INT, MPI_SUM, window.win, &request));
      for (int done = 0; done == 0;) OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      CHECK(result == numbers(count, 11));
      OK(MPI_Win_flush_all(window.win));
      OK(MPI_Rget(result.data(), count, MPI_INT, to, window.at(to), count, MPI_INT, window.win,
                  &request));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      CHECK(result == numbers(count, 111));
    }
    OK(MPI_Win_unlock_all(window.win));
  }
}

MPI_CASE(operations, a_type_may_be_freed_before_its_get_completes) {
  const Exposed window(Kind::over_malloc, 2 * sizeof(int));
  std::fill_n(window.own<int>(), 2, 1 + rank);
  MPI_Datatype spread = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(2, 1, 2, MPI_INT, &spread));
  std::array<int, 3> got{};
  OK(MPI_Win_fence(0, window.win));
  OK(MPI_Get(got.data(), 1, committed(spread), right(), 0, 2, MPI_INT, window.win));
  OK(MPI_Type_free(&spread));
  OK(MPI_Win_fence(0, window.win));
  CHECK((got == std::array{1 + right(), 0, 1 + right()}));
}

MPI_CASE(operations, a_dynamic_access_may_span_many_regions) {
  constexpr int kRegions = 600;
  const Exposed window(Kind::dynamic, 1);
  std::vector<int> memory(2 * std::size_t{kRegions});
  for (int i = 2 * kRegions - 2; i >= 0; i -= 2) {
    OK(MPI_Win_attach(window.win, &memory[i], sizeof(int)));
  }
  auto address = reinterpret_cast<MPI_Aint>(memory.data());
  OK(MPI_Sendrecv_replace(&address, 1, MPI_AINT, left(), 0, right(), 0, MPI_COMM_WORLD,
                          MPI_STATUS_IGNORE));
  MPI_Datatype alternate = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(kRegions, 1, 2, MPI_INT, &alternate));
  const std::vector<int> sent = numbers(kRegions, 1);
  OK(MPI_Win_lock_all(0, window.win));
  OK(MPI_Put(sent.data(), kRegions, MPI_INT, right(), address, 1, committed(alternate),
             window.win));
  OK(MPI_Win_unlock_all(window.win));
  window.meet();
  for (int i = 0; i < 2 * kRegions; ++i) CHECK_EQ(memory[i], i % 2 == 0 ? 1 + i / 2 : 0);
  for (int i = 0; i < 2 * kRegions; i += 2) OK(MPI_Win_detach(window.win, &memory[i]));
  OK(MPI_Type_free(&alternate));
}
