// Threads that run collectives on their own communicators, and share datatypes and operations.
#include <array>
#include <thread>
#include <utility>

#include "mpi/collective/trials.hpp"

namespace {

using test::rank;
using test::size;

constexpr int kThreads = 4;
constexpr int kRounds = 6;

// An int in every other place.
MPI_Datatype spaced_int() {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type));
  OK(MPI_Type_commit(&type));
  return type;
}

void add_spaced(void* in, void* inout, int* count, MPI_Datatype* type) {
  int bytes = 0;
  OK(MPI_Type_size(*type, &bytes));
  CHECK_EQ(bytes, sizeof(int));
  for (int place = 0; place < 2 * *count; place += 2) {
    static_cast<int*>(inout)[place] += static_cast<int*>(in)[place];
  }
}

MPI_Op spaced_sum() {
  MPI_Op op = MPI_OP_NULL;
  OK(MPI_Op_create(add_spaced, 1, &op));
  return op;
}

// The buffers of a sum of spaced ints.
struct Sum {
  Sum(int count, int salt) : count(count), salt(salt), in(2 * count, rank + salt), out(2 * count) {}
  void check() {
    for (int place = 0; place < 2 * count; ++place) {
      const int expected = place % 2 == 0 ? size * (size - 1) / 2 + size * salt : 0;
      CHECK_EQ(std::exchange(out[place], 0), expected);
    }
  }

  int count;
  int salt;
  std::vector<int> in;
  std::vector<int> out;
};

void sum_in_every_form(MPI_Comm comm, MPI_Datatype type, MPI_Op op, int count, int salt) {
  std::array sums{Sum(count, salt), Sum(count, salt + 1), Sum(count, salt + 2)};
  auto& [blocking, once, persistent] = sums;
  std::array<MPI_Request, 2> requests{};
  OK(MPI_Allreduce_init(persistent.in.data(), persistent.out.data(), count, type, op, comm,
                        MPI_INFO_NULL, &requests[1]));
  for (int turn = 0; turn < 2; ++turn) {
    OK(MPI_Iallreduce(once.in.data(), once.out.data(), count, type, op, comm, requests.data()));
    OK(MPI_Start(&requests[1]));
    OK(MPI_Allreduce(blocking.in.data(), blocking.out.data(), count, type, op, comm));
    OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    for (Sum& sum : sums) sum.check();
  }
  OK(MPI_Request_free(&requests[1]));
}

// The collective then holds the last references, and drops them wherever it ends.
void sum_with_freed_objects(MPI_Comm comm, bool by_user_op, int salt) {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Comm_idup(comm, &own, &request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  test::warm_up(own);
  MPI_Datatype type = spaced_int();
  MPI_Op op = by_user_op ? spaced_sum() : MPI_SUM;
  Sum sum(3, salt);
  OK(MPI_Iallreduce(sum.in.data(), sum.out.data(), sum.count, type, op, own, &request));
  OK(MPI_Type_free(&type));
  if (by_user_op) OK(MPI_Op_free(&op));
  OK(MPI_Comm_free(&own));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  sum.check();
}

void transpose(MPI_Comm comm, MPI_Datatype type, int salt) {
  const std::vector<int> out(2 * size, rank + salt);
  std::vector<int> in(size);
  OK(MPI_Alltoall(out.data(), 1, type, in.data(), 1, MPI_INT, comm));
  for (int member = 0; member < size; ++member) CHECK_EQ(in[member], member + salt);
}

MPI_CASE(threads, share_datatypes_and_operations) {
  MPI_Datatype type = spaced_int();
  MPI_Op op = spaced_sum();
  std::array<MPI_Comm, kThreads> comms{};
  for (MPI_Comm& comm : comms) OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  {
    std::array<std::jthread, kThreads> threads;
    for (int thread = 0; thread < kThreads; ++thread) {
      threads[thread] = std::jthread([&, thread] {
        for (int round = 0; round < kRounds; ++round) {
          const int salt = 100 * thread + round;
          const bool by_user_op = (thread + round) % 2 == 0;
          sum_in_every_form(comms[thread], type, by_user_op ? op : MPI_SUM,
                            round < kRounds - 2 ? 1 + round : 20000, salt);
          transpose(comms[thread], type, salt);
          sum_with_freed_objects(comms[thread], by_user_op, salt);
        }
      });
    }
  }
  for (MPI_Comm& comm : comms) OK(MPI_Comm_free(&comm));
  OK(MPI_Op_free(&op));
  OK(MPI_Type_free(&type));
}

}  // namespace
