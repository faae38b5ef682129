// The reductions, against a loop in rank order, and the bits of floating-point results.
#include <cmath>
#include <cstring>
#include <numeric>

#include "mpi/collective/trials.hpp"

namespace {

using test::Over;
using test::Trial;
using test::Words;

constexpr int kReducedVolume = 240007;

// A word is the map x -> high * x + low, on 16 bits. Composition does not commute.
unsigned compose(unsigned first, unsigned second) {
  const unsigned outer = second >> 16 | 1U;
  return (outer * (first >> 16 | 1U)) << 16 | ((outer * first + second) & 0xffffU);
}
unsigned add(unsigned first, unsigned second) { return first + second; }

template <unsigned (*kCombine)(unsigned, unsigned)>
void user_function(void* in, void* inout, int* count, MPI_Datatype* type) {
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  OK(MPI_Type_get_extent(*type, &lower_bound, &extent));
  const MPI_Aint stride = extent / MPI_Aint{sizeof(unsigned)};
  for (MPI_Aint index = 0; index < *count; ++index) {
    unsigned& target = static_cast<unsigned*>(inout)[index * stride];
    target = kCombine(static_cast<unsigned*>(in)[index * stride], target);
  }
}

enum class Operation { predefined, commuting, ordered };

// The buffers of a reduction whose input has `length` words.
struct Reduction {
  Reduction(const Trial& trial, Operation operation, int length, bool may_be_in_place = true)
      : trial(trial),
        length(length),
        ordered(operation == Operation::ordered),
        in_place(trial.in_place && may_be_in_place),
        stride(operation == Operation::predefined ? 1 : kStrides[trial.number % 3]),
        in(length, stride),
        out(length, stride),
        send(in_place ? MPI_IN_PLACE : in.base()) {
    if (operation == Operation::predefined) return;
    OK(MPI_Op_create(ordered ? user_function<compose> : user_function<add>, ordered ? 0 : 1, &op));
  }
  Reduction(const Reduction&) = delete;
  Reduction& operator=(const Reduction&) = delete;
  ~Reduction() {
    if (op != MPI_SUM) OK(MPI_Op_free(&op));
  }

  void fill() {
    out.blank();
    for (int index = 0; index < length; ++index)
      (in_place ? out : in)[index] = trial.sent(0, index);
  }
  // The result is that of the first `ranks` ranks, for `count` words from `first`.
  void check(int ranks, int first, int count) {
    int wrong = 0;
    for (int index = 0; index < count; ++index) {
      unsigned expected = trial.received(0, 0, first + index);
      for (int from = 1; from < ranks; ++from) {
        const unsigned next = trial.received(from, 0, first + index);
        expected = ordered ? compose(expected, next) : add(expected, next);
      }
      wrong += out[index] != expected ? 1 : 0;
    }
    for (int index = 0; index < length && !in_place; ++index) {
      wrong += in[index] != trial.sent(0, index) ? 1 : 0;
    }
    CHECK_EQ(wrong, 0);
    out.check_written(in_place ? length : count);
  }

  static constexpr int kStrides[] = {1, 2, -1};
  const Trial& trial;
  int length;
  bool ordered;
  bool in_place;
  int stride;
  Words in;
  Words out;
  void* send;
  MPI_Op op = MPI_SUM;
};

// The predefined operation, which shared memory takes, and then one of the user's.
template <void (*kBody)(Trial&, Operation)>
void with_operations(Trial& trial) {
  kBody(trial, Operation::predefined);
  if (trial.count > 2000) trial.count /= 4;
  kBody(trial, trial.number % 4 == 0 ? Operation::commuting : Operation::ordered);
}

void reduce(Trial& trial, Operation operation) {
  Reduction data(trial, operation, trial.count, trial.is_root);
  trial.run([&] { data.fill(); },
            [&] { data.check(trial.peers, 0, trial.is_root ? trial.count : 0); }, MPI_Reduce,
            MPI_Ireduce, MPI_Reduce_init, data.send, trial.is_root ? data.out.base() : nullptr,
            trial.count, data.in.type, data.op, trial.root_argument);
}

void allreduce(Trial& trial, Operation operation) {
  Reduction data(trial, operation, trial.count);
  trial.run([&] { data.fill(); }, [&] { data.check(trial.peers, 0, trial.count); }, MPI_Allreduce,
            MPI_Iallreduce, MPI_Allreduce_init, data.send, data.out.base(), trial.count,
            data.in.type, data.op);
}

void reduce_scatter_block(Trial& trial, Operation operation) {
  // The two groups of an intercommunicator need vectors of one length.
  const int each = trial.own_side == trial.peer_side ? trial.count : trial.count / 4 * trial.peers;
  Reduction data(trial, operation, each * trial.size);
  trial.run([&] { data.fill(); }, [&] { data.check(trial.peers, each * trial.rank, each); },
            MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, MPI_Reduce_scatter_block_init,
            data.send, data.out.base(), each, data.in.type, data.op);
}

// The shares grow with the square of the rank, so the first are often empty.
void reduce_scatter(Trial& trial, Operation operation) {
  const auto start = [&](long rank) {
    return static_cast<int>(trial.count * rank * rank / (long{trial.size} * trial.size));
  };
  std::vector<int> counts(trial.size);
  for (int rank = 0; rank < trial.size; ++rank) counts[rank] = start(rank + 1) - start(rank);
  Reduction data(trial, operation, trial.count);
  trial.run([&] { data.fill(); },
            [&] { data.check(trial.peers, start(trial.rank), counts[trial.rank]); },
            MPI_Reduce_scatter, MPI_Ireduce_scatter, MPI_Reduce_scatter_init, data.send,
            data.out.base(), counts.data(), data.in.type, data.op);
}

void scan(Trial& trial, Operation operation) {
  Reduction data(trial, operation, trial.count);
  trial.run([&] { data.fill(); }, [&] { data.check(trial.rank + 1, 0, trial.count); }, MPI_Scan,
            MPI_Iscan, MPI_Scan_init, data.send, data.out.base(), trial.count, data.in.type,
            data.op);
}

void exscan(Trial& trial, Operation operation) {
  Reduction data(trial, operation, trial.count);
  trial.run([&] { data.fill(); },
            [&] { data.check(trial.rank, 0, trial.rank == 0 ? 0 : trial.count); }, MPI_Exscan,
            MPI_Iexscan, MPI_Exscan_init, data.send, data.out.base(), trial.count, data.in.type,
            data.op);
}

// Values of many magnitudes, whose sum depends on the order of the additions.
std::vector<double> awkward_values(int count) {
  std::vector<double> values(count);
  for (int index = 0; index < count; ++index) {
    values[index] = std::ldexp(std::sin(test::rank * 31.0 + index), (test::rank * 7 + index) % 40);
  }
  return values;
}

bool same_bits(const std::vector<double>& one, const std::vector<double>& other) {
  return std::memcmp(one.data(), other.data(), one.size() * sizeof(double)) == 0;
}

}  // namespace

MPI_CASE(reference, reduce) { for_trials(Over::both, kReducedVolume, with_operations<reduce>); }
MPI_CASE(reference, allreduce) {
  for_trials(Over::both, kReducedVolume, with_operations<allreduce>);
}
MPI_CASE(reference, reduce_scatter_block) {
  for_trials(Over::both, kReducedVolume / 8, with_operations<reduce_scatter_block>);
}
MPI_CASE(reference, reduce_scatter) {
  for_trials(Over::both, kReducedVolume / 2, with_operations<reduce_scatter>);
}
MPI_CASE(single_algorithm, scan) { for_trials(Over::intra, kReducedVolume, with_operations<scan>); }
MPI_CASE(single_algorithm, exscan) {
  for_trials(Over::intra, kReducedVolume, with_operations<exscan>);
}

// A column's extent is one element, so the columns of a matrix interleave, and more of them than
// the matrix has would overlap.
MPI_CASE(reference, reductions_of_interleaved_elements) {
  for (const int side : {3, 100}) {
    MPI_Datatype strided = MPI_DATATYPE_NULL;
    MPI_Datatype column = MPI_DATATYPE_NULL;
    OK(MPI_Type_vector(side, 1, side, MPI_INT, &strided));
    OK(MPI_Type_create_resized(strided, 0, sizeof(int), &column));
    OK(MPI_Type_commit(&column));
    std::vector<int> values(side * side);
    std::vector<int> expected(values.size());
    for (int index = 0; index < side * side; ++index) {
      values[index] = index * (test::rank + 1);
      expected[index] = index * test::size * (test::size + 1) / 2;
    }
    std::vector<int> sums(values.size());
    OK(MPI_Reduce(values.data(), sums.data(), side, column, MPI_SUM, 0, MPI_COMM_WORLD));
    if (test::rank == 0) CHECK(sums == expected);
    OK(MPI_Allreduce(MPI_IN_PLACE, values.data(), side, column, MPI_SUM, MPI_COMM_WORLD));
    CHECK(values == expected);
    OK(MPI_Type_free(&column));
    OK(MPI_Type_free(&strided));
  }
}

// Within one group the association is fixed, however the result is shared out.
MPI_CASE(behavior, a_lopsided_reduce_scatter_has_the_bits_of_an_even_one) {
  const int count = 9000 * test::size;
  const std::vector<double> values = awkward_values(count);
  std::vector<int> counts(test::size);
  counts[0] = count;
  std::vector<double> lopsided(count);
  std::vector<double> even(9000);
  MPI_Comm node = MPI_COMM_NULL;
  OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  OK(MPI_Reduce_scatter(values.data(), lopsided.data(), counts.data(), MPI_DOUBLE, MPI_SUM, node));
  OK(MPI_Reduce_scatter_block(values.data(), even.data(), 9000, MPI_DOUBLE, MPI_SUM, node));
  if (test::rank == 0) CHECK(same_bits(even, lopsided));
  OK(MPI_Comm_free(&node));
}

// A new communicator starts with messages and goes over to shared memory.
MPI_CASE(reference, same_bits_on_every_rank_and_call_and_form) {
  for (const int count : {1, 100, 9001}) {
    MPI_Comm comm = MPI_COMM_NULL;
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    const std::vector<double> values = awkward_values(count);
    std::vector<double> first(count);
    std::vector<double> later(count);
    OK(MPI_Allreduce(values.data(), first.data(), count, MPI_DOUBLE, MPI_SUM, comm));
    test::warm_up(comm);
    OK(MPI_Allreduce(values.data(), later.data(), count, MPI_DOUBLE, MPI_SUM, comm));
    CHECK(same_bits(first, later));

    MPI_Request request = MPI_REQUEST_NULL;
    later = values;
    OK(MPI_Iallreduce(MPI_IN_PLACE, later.data(), count, MPI_DOUBLE, MPI_SUM, comm, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(same_bits(first, later));

    OK(MPI_Bcast(later.data(), count, MPI_DOUBLE, 0, comm));
    CHECK(same_bits(first, later));
    OK(MPI_Comm_free(&comm));
  }
}

// Shuffling a communicator's ranks gives it another placement.
MPI_CASE(reproducible, bits_do_not_depend_on_the_placement) {
  for (const int members : {7, test::size}) {
    for (const int count : {3, 20011}) {
      std::vector<double> results[2];
      for (const int step : {1, 5}) {
        const int own = test::rank * step % test::size;
        MPI_Comm comm = MPI_COMM_NULL;
        OK(MPI_Comm_split(MPI_COMM_WORLD, own < members ? 0 : 1, own, &comm));
        test::warm_up(comm);
        std::vector<double>& sums = results[step / 5];
        for (int index = 0; index < count; ++index) {
          sums.push_back(std::ldexp(std::sin(own * 31 + index), (own * 7 + index) % 20));
        }
        OK(MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_DOUBLE, MPI_SUM, comm));
        OK(MPI_Bcast(sums.data(), count, MPI_DOUBLE, 0, MPI_COMM_WORLD));
        OK(MPI_Comm_free(&comm));
      }
      CHECK(same_bits(results[0], results[1]));
    }
  }
}
