// Ranks that disagree on the call, the root or the length. All must return, and one with an error.
#include <algorithm>
#include <cstring>
#include <functional>

#include "mpi/collective/trials.hpp"

namespace {

using test::rank;
using test::size;

// With and without a segment. Some rank must get an error with one of those texts.
void expect_error(std::initializer_list<const char*> texts,
                  const std::function<int(MPI_Comm)>& call) {
  for (const bool warm : {false, true}) {
    MPI_Comm comm = MPI_COMM_NULL;
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    if (warm) test::warm_up(comm);
    char message[MPI_MAX_ERROR_STRING];
    int length = 0;
    OK(MPI_Error_string(call(comm), message, &length));
    int found = std::ranges::any_of(
        texts, [&](const char* text) { return std::strstr(message, text) != nullptr; });
    OK(MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD));
    CHECK(found);
    OK(MPI_Comm_free(&comm));
  }
}

constexpr const char* kGone = "has gone on without";
constexpr const char* kBlock = "for a block between it and this rank";

MPI_CASE(mismatch, of_calls_whose_messages_would_fit) {
  std::vector<int> data(size + 1);
  expect_error({"is in a scatter while this rank is in a broadcast", kGone}, [&](MPI_Comm comm) {
    return rank == 0 ? MPI_Scatter(data.data(), 1, MPI_INT, &data[size], 1, MPI_INT, 0, comm)
                     : MPI_Bcast(data.data(), 1, MPI_INT, 0, comm);
  });
}

MPI_CASE(mismatch, of_calls_that_wait_for_each_other) {
  std::vector<int> data(size + 1);
  expect_error({"is in a gather", "is in a broadcast"}, [&](MPI_Comm comm) {
    return rank == 0 ? MPI_Gather(&data[size], 1, MPI_INT, data.data(), 1, MPI_INT, 0, comm)
                     : MPI_Bcast(data.data(), 1, MPI_INT, 0, comm);
  });
}

MPI_CASE(mismatch, of_roots_that_nobody_is) {
  int value = 0;
  expect_error({"must give the same root"}, [&](MPI_Comm comm) {
    return MPI_Bcast(&value, 1, MPI_INT, (rank + 1) % size, comm);
  });
}

MPI_CASE(mismatch, of_roots_that_only_send) {
  std::vector<int> data(100000);
  expect_error({"must give the same root"}, [&](MPI_Comm comm) {
    return MPI_Gather(data.data(), 100000, MPI_INT, nullptr, 0, MPI_INT, (rank + 1) % size, comm);
  });
}

MPI_CASE(mismatch, leaves_no_message_to_be_taken_for_a_later_one) {
  std::vector<int> data(size + 1);
  expect_error({"for an earlier or later call"}, [&](MPI_Comm comm) {
    OK(MPI_Scatter(data.data(), 1, MPI_INT, &data[size], 1, MPI_INT, rank, comm));
    return MPI_Scatter(data.data(), 1, MPI_INT, &data[size], 1, MPI_INT, 0, comm);
  });
}

MPI_CASE(mismatch, of_lengths_that_choose_different_algorithms) {
  std::vector<int> data(100000);
  const int count = rank == size - 1 ? 1 : 100000;
  expect_error({"bytes"}, [&](MPI_Comm comm) {
    return MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, comm);
  });
  expect_error({"bytes"},
               [&](MPI_Comm comm) { return MPI_Bcast(data.data(), count, MPI_INT, 0, comm); });
}

MPI_CASE(mismatch, of_nonblocking_calls_that_are_tested) {
  std::vector<int> out(size);
  std::vector<int> in(size);
  const auto finish = [](MPI_Request& request) {
    int error = MPI_SUCCESS;
    for (int done = 0; done == 0;) error = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return error;
  };
  MPI_Request request = MPI_REQUEST_NULL;
  expect_error({"must give the same root"}, [&](MPI_Comm comm) {
    OK(MPI_Ibcast(out.data(), 1, MPI_INT, (rank + 1) % size, comm, &request));
    return finish(request);
  });
  expect_error({"has 0 bytes where"}, [&](MPI_Comm comm) {
    const int count = rank == 0 ? 0 : 1;
    OK(MPI_Ialltoall(out.data(), count, MPI_INT, in.data(), count, MPI_INT, comm, &request));
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  // The last rank takes itself for the root, and so sends nothing to rank 0.
  expect_error({kGone, "must give the same root"}, [&](MPI_Comm comm) {
    const int root = rank == size - 1 ? rank : 0;
    OK(MPI_Igather(out.data(), 1, MPI_INT, in.data(), 1, MPI_INT, root, comm, &request));
    return finish(request);
  });
}

MPI_CASE(mismatch, of_a_block_that_is_short_or_empty) {
  std::vector<int> out(2 * size);
  std::vector<int> in(2 * size);
  expect_error({"has 4 bytes where this rank expects 8"}, [&](MPI_Comm comm) {
    return MPI_Gather(out.data(), rank == 1 ? 1 : 2, MPI_INT, in.data(), 2, MPI_INT, 0, comm);
  });
  expect_error({"bytes where this rank expects"}, [&](MPI_Comm comm) {
    return MPI_Alltoall(out.data(), 1, MPI_INT, in.data(), 2, MPI_INT, comm);
  });
  const std::vector<int> ones(size, 1);
  std::vector<int> sent = ones;
  sent[1] = rank == 0 ? 0 : 1;
  std::vector<int> places(size);
  for (int member = 0; member < size; ++member) places[member] = member;
  expect_error({kGone, kBlock}, [&](MPI_Comm comm) {
    return MPI_Alltoallv(out.data(), sent.data(), places.data(), MPI_INT, in.data(), ones.data(),
                         places.data(), MPI_INT, comm);
  });
}

MPI_CASE(mismatch, of_blocks_that_only_one_end_knows_of) {
  constexpr int kLong = 100000;
  std::vector<int> data(kLong);
  const std::vector<int> zeros(size);
  std::vector<int> from_next = zeros;
  from_next[(rank + 1) % size] = kLong;
  // Every rank waits for the next, to send or to receive.
  for (const bool sends : {false, true}) {
    const auto call = [&](auto function, auto... last) {
      return function(data.data(), (sends ? from_next : zeros).data(), zeros.data(), MPI_INT,
                      data.data(), (sends ? zeros : from_next).data(), zeros.data(), MPI_INT,
                      last...);
    };
    expect_error({kBlock}, [&](MPI_Comm comm) { return call(MPI_Alltoallv, comm); });
    expect_error({kBlock}, [&](MPI_Comm comm) {
      MPI_Request request = MPI_REQUEST_NULL;
      OK(call(MPI_Ialltoallv, comm, &request));
      return MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
  }
}

// Rank 0 expects a block from rank 1, which has none and so finishes at once.
MPI_CASE(mismatch, of_a_persistent_call_that_a_rank_has_finished) {
  const std::vector<int> zeros(size);
  std::vector<int> expected = zeros;
  expected[1] = rank == 0 ? 1 : 0;
  int in = 0;
  expect_error({kGone}, [&](MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Alltoallv_init(&rank, zeros.data(), zeros.data(), MPI_INT, &in, expected.data(),
                          zeros.data(), MPI_INT, comm, MPI_INFO_NULL, &request));
    int error = MPI_SUCCESS;
    // The second time, rank 1 has freed its request.
    for (const bool again : {false, true}) {
      OK(MPI_Start(&request));
      error = MPI_Wait(&request, MPI_STATUS_IGNORE);
      CHECK_CLASS(error, rank == 0 ? MPI_ERR_OTHER : MPI_SUCCESS);
      if (again) OK(MPI_Request_free(&request));
      OK(MPI_Barrier(MPI_COMM_WORLD));
    }
    return error;
  });
}

// Rank 0 is asked about each start while it has finished only the one before.
MPI_CASE(mismatch, is_not_seen_in_a_rank_that_is_late_to_start_again) {
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Bcast_init(&value, 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
  for (int turn = 1; turn <= 2; ++turn) {
    int found = 0;
    for (const double end = MPI_Wtime() + 0.03; rank == 0 && MPI_Wtime() < end;) {
      OK(MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
    }
    if (rank == 0) value = turn;
    OK(MPI_Start(&request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_EQ(value, turn);
  }
  OK(MPI_Request_free(&request));
}

// The lengths are close enough to choose one algorithm, so the communicator stays in step.
MPI_CASE(unequal, lengths_fail_every_rank_that_needs_the_data) {
  std::vector<int> data(2 * size);
  const auto expect_failure = [](int code) {
    int error_class = MPI_SUCCESS;
    OK(MPI_Error_class(code, &error_class));
    CHECK(error_class == MPI_ERR_TRUNCATE || error_class == MPI_ERR_COUNT);
  };
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  for (int call = 0; call < 4 * size; ++call) {
    const int count = rank == call % size ? 1 : 2;
    expect_failure(MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, comm));
    expect_failure(MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, data.data(), count, MPI_INT, comm));
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Iallreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, comm, &request));
    expect_failure(MPI_Wait(&request, MPI_STATUS_IGNORE));
    int members = 1;
    OK(MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(members, size);
  }
  OK(MPI_Comm_free(&comm));
}

// An empty block takes no message, so nothing shows at the time.
MPI_CASE(bare_unwanted, block_is_reported_at_the_end) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  const int sent[2] = {rank, 0};
  const int zeros[2] = {};
  int in = 0;
  OK(MPI_Alltoallv(&rank, sent, zeros, MPI_INT, &in, zeros, zeros, MPI_INT, MPI_COMM_WORLD));
  CHECK_CLASS(MPI_Finalize(), rank == 0 ? MPI_ERR_OTHER : MPI_SUCCESS);
}

}  // namespace
