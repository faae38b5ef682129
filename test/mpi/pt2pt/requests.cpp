// Completing, starting, cancelling and freeing requests.

#include "mpi/pt2pt/messages.hpp"

using namespace test;

namespace {

// Three receives from the previous rank, of which only the middle one has been sent.
struct Trio {
  Trio() {
    for (int tag = 0; tag < 3; ++tag) {
      OK(MPI_Irecv(&values[tag], 1, MPI_INT, previous_rank(), tag, MPI_COMM_WORLD, &requests[tag]));
    }
    send(1);
  }
  static void send(int tag) {
    const int value = 10 + tag;
    OK(MPI_Send(&value, 1, MPI_INT, next_rank(), tag, MPI_COMM_WORLD));
  }
  void finish() {
    OK(MPI_Barrier(MPI_COMM_WORLD));
    send(0);
    send(2);
    for (int done = 0; done == 0;) OK(MPI_Testall(3, requests, &done, statuses));
    CHECK(values[0] == 10 && values[1] == 11 && values[2] == 12);
    CHECK(statuses[2].MPI_TAG == 2 && requests[2] == MPI_REQUEST_NULL);
  }

  int values[3]{};
  MPI_Request requests[3]{};
  MPI_Status statuses[3]{};
};

struct Calls {
  int queries = 0;
  int frees = 0;
  int cancels = 0;
  int free_result = MPI_SUCCESS;
};

MPI_Request start_generalized(Calls& calls) {
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Grequest_start(
      [](void* state, MPI_Status* status) {
        ++static_cast<Calls*>(state)->queries;
        status->MPI_TAG = 42;
        return MPI_Status_set_elements(status, MPI_INT, 3);
      },
      [](void* state) {
        ++static_cast<Calls*>(state)->frees;
        return static_cast<Calls*>(state)->free_result;
      },
      [](void* state, int /*complete*/) {
        ++static_cast<Calls*>(state)->cancels;
        return MPI_SUCCESS;
      },
      &calls, &request));
  return request;
}

}  // namespace

MPI_CASE(requests, any_finds_the_one_that_is_done) {
  Trio trio;
  int index = -1;
  int flag = 0;
  while (flag == 0) OK(MPI_Request_get_status_any(3, trio.requests, &index, &flag, trio.statuses));
  CHECK(index == 1 && trio.requests[1] != MPI_REQUEST_NULL);
  OK(MPI_Request_get_status_all(3, trio.requests, &flag, trio.statuses));
  CHECK_EQ(flag, 0);
  OK(MPI_Waitany(3, trio.requests, &index, trio.statuses));
  CHECK(index == 1 && trio.requests[1] == MPI_REQUEST_NULL && trio.statuses[0].MPI_TAG == 1);
  OK(MPI_Testany(3, trio.requests, &index, &flag, trio.statuses));
  CHECK(flag == 0 && index == MPI_UNDEFINED);
  trio.finish();
  OK(MPI_Testany(3, trio.requests, &index, &flag, trio.statuses));
  CHECK(flag == 1 && index == MPI_UNDEFINED && trio.statuses[0].MPI_SOURCE == MPI_ANY_SOURCE);
}

MPI_CASE(requests, some_lists_those_that_are_done) {
  Trio trio;
  int count = -1;
  int indices[3];
  OK(MPI_Waitsome(3, trio.requests, &count, indices, trio.statuses));
  CHECK(count == 1 && indices[0] == 1 && trio.statuses[0].MPI_TAG == 1);
  OK(MPI_Testsome(3, trio.requests, &count, indices, trio.statuses));
  CHECK_EQ(count, 0);
  trio.finish();
  OK(MPI_Request_get_status_some(3, trio.requests, &count, indices, trio.statuses));
  CHECK_EQ(count, MPI_UNDEFINED);
}

MPI_CASE(requests, a_failure_among_several_is_in_its_status) {
  const int sent[2]{1, 2};
  int got[2];
  MPI_Request requests[2];
  MPI_Status statuses[2]{};
  statuses[0].MPI_ERROR = -1;
  for (int i = 0; i < 2; ++i) {
    OK(MPI_Irecv(&got[i], 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, &requests[i]));
    OK(MPI_Send(sent, i + 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD));
  }
  CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
  CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
}

MPI_CASE(requests, persistent_ones_are_used_again) {
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  for (const auto init : {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init}) {
    for (const int length : {8, kRendezvous}) {
      Message sent(length);
      Message got(length);
      MPI_Request requests[2];
      OK(MPI_Recv_init(got.data(), length, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests));
      OK(init(sent.data(), length, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, &requests[1]));
      OK(MPI_Wait(requests, MPI_STATUS_IGNORE));
      for (unsigned round = 0; round < 3; ++round) {
        const Message contents = message(length, round);
        std::copy(contents.begin(), contents.end(), sent.begin());
        OK(MPI_Startall(2, requests));
        CHECK_CLASS(MPI_Start(requests), MPI_ERR_REQUEST);
        OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        CHECK(got == contents);
      }
      for (MPI_Request& request : requests) OK(MPI_Request_free(&request));
    }
  }
  void* buffer = nullptr;
  int buffer_size = 0;
  OK(MPI_Buffer_detach(static_cast<void*>(&buffer), &buffer_size));
}

MPI_CASE(requests, an_unmatched_send_can_be_cancelled) {
  const Message sent = message(kRendezvous, 1);
  for (const bool seen_first : {false, true}) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Isend(sent.data(), kRendezvous, MPI_BYTE, next_rank(), 8, MPI_COMM_WORLD, &request));
    if (seen_first) {
      OK(MPI_Probe(previous_rank(), 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      OK(MPI_Barrier(MPI_COMM_WORLD));
    }
    OK(MPI_Cancel(&request));
    MPI_Status status;
    OK(MPI_Wait(&request, &status));
    CHECK(was_cancelled(status));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    int found = 1;
    OK(MPI_Iprobe(MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
    CHECK_EQ(found, 0);
    OK(MPI_Barrier(MPI_COMM_WORLD));
  }
}

MPI_CASE(requests, a_freed_send_still_arrives_and_its_handle_is_refused) {
  const Message sent = message(kRendezvous, 4);
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Isend(sent.data(), kRendezvous, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, &request));
  MPI_Request stale = request;
  OK(MPI_Request_free(&request));
  CHECK_CLASS(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
  CHECK_CLASS(MPI_Request_free(&request), MPI_ERR_REQUEST);
  expect_message(kRendezvous, 4, previous_rank(), 0);
  OK(MPI_Barrier(MPI_COMM_WORLD));
}

MPI_CASE(requests, generalized_ones_call_back_in_order) {
  Calls calls;
  MPI_Request request = start_generalized(calls);
  int done = 1;
  OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  OK(MPI_Cancel(&request));
  CHECK(done == 0 && calls.queries == 0 && calls.cancels == 1);
  OK(MPI_Grequest_complete(request));
  MPI_Status status;
  OK(MPI_Wait(&request, &status));
  CHECK(calls.queries == 1 && calls.frees == 1);
  CHECK(status.MPI_TAG == 42 && count_of(status, MPI_INT) == 3);

  request = start_generalized(calls);
  const MPI_Request copy = request;
  OK(MPI_Request_free(&request));
  CHECK_EQ(calls.frees, 1);
  OK(MPI_Grequest_complete(copy));
  CHECK(calls.queries == 1 && calls.frees == 2);

  calls.free_result = MPI_ERR_OTHER;
  request = start_generalized(calls);
  OK(MPI_Grequest_complete(request));
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER);
}
