// The _enqueue calls, which take their place among the work of a CUDA stream.
#include <chrono>
#include <thread>

#include "gpu/cases/support.hpp"

using namespace test;

namespace {

class StreamComm {
 public:
  explicit StreamComm(cuda::Stream native) {
    MPI_Info info = MPI_INFO_NULL;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "type", "cudaStream_t"));
    OK(MPIX_Info_set_hex(info, "value", &native, sizeof(void*)));
    OK(MPIX_Stream_create(info, &stream));
    OK(MPI_Info_free(&info));
    OK(MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm));
  }
  StreamComm(const StreamComm&) = delete;
  StreamComm& operator=(const StreamComm&) = delete;
  ~StreamComm() {
    OK(MPI_Comm_free(&comm));
    OK(MPIX_Stream_free(&stream));
  }

  MPIX_Stream stream = MPIX_STREAM_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
};

}  // namespace

// What is sent is written by earlier work, and what is received is read by later work.
MPI_CASE(streams, transfers_keep_their_place_with_no_further_call) {
  use_gpu();
  for (const int length : {8, 1 << 20}) {
    const Memory source(Kind::device, pattern(length, rank));
    const Memory outgoing(Kind::device, Bytes(length));
    const Memory incoming(Kind::device, Bytes(length + 8, 0xee));
    const Memory result(Kind::device, Bytes(length + 8));
    const HeldStream held;
    const StreamComm on(held.stream);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    CU(cuda::cuMemcpyAsync(outgoing.data(), source.data(), length, held.stream));
    OK(MPIX_Irecv_enqueue(incoming.data(), length + 8, MPI_BYTE, 1 - rank, 3, on.comm, requests));
    OK(MPIX_Isend_enqueue(outgoing.data(), length, MPI_BYTE, 1 - rank, 3, on.comm, requests + 1));
    OK(MPIX_Waitall_enqueue(2, requests, statuses));
    CU(cuda::cuMemcpyAsync(result.data(), incoming.data(), length + 8, held.stream));
    CHECK_EQ(requests[0], MPI_REQUEST_NULL);
    held.let_go();
    CU(cuda::cuStreamSynchronize(held.stream));

    Bytes expected = pattern(length, 1 - rank);
    expected.resize(length + 8, 0xee);
    CHECK(result.contents() == expected);
    int count = 0;
    OK(MPI_Get_count(statuses, MPI_BYTE, &count));
    CHECK(count == length && statuses[0].MPI_TAG == 3);
  }
}

MPI_CASE(streams, allreduce_and_strided_data) {
  use_gpu();
  const StreamComm on(own_stream());
  constexpr int kCount = 100000;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
  OK(MPI_Type_commit(&spaced));
  const Memory values(Kind::device, std::vector<int>(kCount, rank + 1));
  const Memory sums(Kind::device, std::vector<int>(kCount));
  OK(MPIX_Allreduce_enqueue(values.data(), sums.data(), kCount, MPI_INT, MPI_SUM, on.comm));
  OK(MPIX_Allreduce_enqueue(MPI_IN_PLACE, sums.data(), kCount / 2, spaced, MPI_SUM, on.comm));
  OK(MPI_Type_free(&spaced));
  std::vector<int> expected(kCount);
  for (int i = 0; i < kCount; ++i) expected[i] = i % 2 == 0 ? 6 : 3;
  CHECK(sums.contents<int>() == expected);
}

// Freeing waits for every stream, and keeps other threads out of the driver meanwhile.
MPI_CASE(streams, a_receive_ends_while_the_program_frees_memory) {
  use_gpu();
  const StreamComm on(own_stream());
  constexpr int kLength = 1 << 20;
  const Memory memory(Kind::device, pattern(kLength, rank));
  if (rank == 0) {
    const Memory freed(Kind::device, Bytes(100));
    OK(MPIX_Recv_enqueue(memory.data(), kLength, MPI_BYTE, 1, 0, on.comm, MPI_STATUS_IGNORE));
  } else {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    OK(MPI_Send(memory.data(), kLength, MPI_BYTE, 0, 0, on.comm));
  }
  CHECK(memory.contents() == pattern(kLength, 1));
}

// The enqueued receive ends only after both of the others, with rank 0 still in the driver.
MPI_CASE(streams, other_transfers_go_on_while_the_program_frees_memory) {
  use_gpu();
  const StreamComm on(own_stream());
  for (const int length : {100, 1 << 20}) {
    const Memory outgoing(Kind::device, pattern(length, rank));
    const Memory incoming(Kind::device, Bytes(length));
    MPI_Request requests[2];
    if (rank == 1) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    OK(MPI_Irecv(incoming.data(), length, MPI_BYTE, 1 - rank, 1, on.comm, requests));
    OK(MPI_Issend(outgoing.data(), length, MPI_BYTE, 1 - rank, 1, on.comm, requests + 1));
    if (rank == 0) {
      const Memory freed(Kind::device, Bytes(100));
      OK(MPIX_Recv_enqueue(nullptr, 0, MPI_BYTE, 1, 0, on.comm, MPI_STATUS_IGNORE));
    }
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    if (rank == 1) OK(MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, on.comm));
    CHECK(incoming.contents() == pattern(length, 1 - rank));
  }
}

// More work than a stream's queue holds.
MPI_CASE(streams, a_long_run_of_calls) {
  use_gpu();
  const StreamComm on(own_stream());
  const Memory memory(Kind::device, pattern(64, rank));
  for (int turn = 0; turn < 1000; ++turn) {
    OK(rank == 0 ? MPIX_Recv_enqueue(memory.data(), 64, MPI_BYTE, 1, 0, on.comm, MPI_STATUS_IGNORE)
                 : MPIX_Send_enqueue(memory.data(), 64, MPI_BYTE, 0, 0, on.comm));
  }
  CHECK(memory.contents() == pattern(64, 1));
}

MPI_CASE(bare_streams, finalize_waits_for_what_is_enqueued) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  use_gpu();
  const Memory memory(Kind::device, pattern(64, rank));
  const HeldStream held;
  {
    const StreamComm on(held.stream);
    OK(rank == 0 ? MPIX_Recv_enqueue(memory.data(), 64, MPI_BYTE, 1, 0, on.comm, MPI_STATUS_IGNORE)
                 : MPIX_Send_enqueue(memory.data(), 64, MPI_BYTE, 0, 0, on.comm));
  }
  const std::jthread later([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    held.let_go();
  });
  OK(MPI_Finalize());
  CHECK(memory.contents() == pattern(64, 1));
}

MPI_CASE(streams, mistakes_are_named) {
  use_gpu();
  const StreamComm on(own_stream());
  MPIX_Stream stream = MPIX_STREAM_NULL;
  OK(MPIX_Comm_get_stream(on.comm, 0, &stream));
  CHECK_EQ(stream, on.stream);
  int numbers[2] = {};
  CHECK_CLASS(MPIX_Send_enqueue(numbers, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_COMM);
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  for (const char* type : {"hipStream_t", "cudaStream_t"}) {
    OK(MPI_Info_set(info, "type", type));
    CHECK_CLASS(MPIX_Stream_create(info, &stream), MPI_ERR_INFO_VALUE);
  }
  OK(MPI_Info_free(&info));

  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status{};
  OK(MPIX_Isend_enqueue(numbers, 2, MPI_INT, 1 - rank, 0, on.comm, &request));
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
  int one = 0;
  OK(MPIX_Recv_enqueue(&one, 1, MPI_INT, 1 - rank, 0, on.comm, &status));
  CU(cuda::cuStreamSynchronize(own_stream()));
  CHECK_CLASS(status.MPI_ERROR, MPI_ERR_TRUNCATE);
}
