// Messages to and from CUDA memory: the data, the path that it takes, and what Tern leaves alone.
#include <algorithm>
#include <cstring>
#include <thread>

#include "gpu/cases/support.hpp"

using namespace test;

namespace {

constexpr int kLong = (3 << 20) + 5;

// What carried a message.
struct Passage {
  std::string transport, send_memory, receive_memory;
  double bytes_per_second = 0;
};

Passage finish(MPI_Request request) {
  for (int done = 0; done == 0;) OK(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
  char words[4][MPI_MAX_OBJECT_NAME] = {};
  int known = 0;
  MPI_Count bytes = 0;
  double seconds = 0;
  double rate = 0;
  OK(MPIX_Request_get_transfer(request, &known, words[0], words[1], words[2], words[3], &bytes,
                               &seconds, &rate));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  return {words[0], words[2], words[3], rate};
}

// From one of ranks 0 and 1 to the other. The receive has room to spare, which must stay as it was.
Passage pass(int from, Kind source, Kind target, int length, int seed = 0) {
  const Bytes sent = pattern(length, seed);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == from) {
    const Memory memory(source, sent);
    OK(MPI_Isend(memory.data(), length, MPI_BYTE, 1 - from, 0, MPI_COMM_WORLD, &request));
    return finish(request);
  }
  Bytes expected(length + 16, 0xee);
  const Memory memory(target, expected);
  OK(MPI_Irecv(memory.data() + 8, length + 8, MPI_BYTE, from, 0, MPI_COMM_WORLD, &request));
  Passage passage = finish(request);
  std::copy(sent.begin(), sent.end(), expected.begin() + 8);
  CHECK(memory.contents() == expected);
  return passage;
}

// Both ends use the type, on a buffer of that length whose middle is the base. The same message
// between host buffers gives the right answer.
void pass_typed(MPI_Datatype type, int count, std::size_t length, Kind kind = Kind::device) {
  OK(MPI_Type_commit(&type));
  for (const int from : {0, 1}) {
    const Memory on_host(Kind::pageable, pattern(length, rank));
    const Memory on_gpu(kind, pattern(length, rank));
    for (unsigned char* const base : {on_host.data() + length / 2, on_gpu.data() + length / 2}) {
      OK(rank == from ? MPI_Send(base, count, type, 1 - from, 0, MPI_COMM_WORLD)
                      : MPI_Recv(base, count, type, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    CHECK(on_gpu.contents() == on_host.contents());
  }
  OK(MPI_Type_free(&type));
}

long copies_so_far() {
  return driver_calls("cuMemcpyAsync") + driver_calls("cuMemcpy2DAsync_v2") +
         driver_calls("cuMemcpy3DAsync_v2");
}

void keep_records() {
  finish(MPI_REQUEST_NULL);
  OK(MPI_Barrier(MPI_COMM_WORLD));
}

}  // namespace

// It comes first, so that Tern has yet to make its stream, map memory or load a kernel.
MPI_CASE(messages, wait_for_no_stream_of_the_programs) {
  use_gpu();
  const Memory values(Kind::device, std::vector<int>(kLong / 4, rank + 1));
  const Memory result(Kind::device, std::vector<int>(kLong / 4));
  {
    const HeldStream held;
    OK(MPI_Allreduce(values.data(), result.data(), kLong / 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    CHECK_EQ(cuda::cuStreamQuery(held.stream), cuda::kNotReady);
  }
  CHECK(result.contents<int>() == std::vector<int>(kLong / 4, 3));
}

MPI_CASE(messages, any_kind_at_either_end) {
  use_gpu();
  int seed = 0;
  for (const Kind source : kKinds) {
    for (const Kind target : kKinds) {
      for (const int length : {8, 4097, 300001})
        ++seed, pass(seed % 2, source, target, length, seed);
    }
  }
}

MPI_CASE(messages, every_length_to_a_device) {
  use_gpu();
  for (const int length : {1, 2, 3, 4, 5, 9, 24576, 24577, 65536, 65537, 1 << 20, kLong}) {
    for (const int from : {0, 1}) pass(from, Kind::device, Kind::device, length, length);
  }
}

MPI_CASE(messages, strided_data_takes_few_copies) {
  use_gpu();
  const long before = copies_so_far();
  MPI_Datatype type = MPI_DATATYPE_NULL;
  for (const int rows : {100, 30000}) {
    OK(MPI_Type_vector(rows, 1, 3, MPI_DOUBLE, &type));
    pass_typed(type, 1, 2 << 20);
  }
  const int sizes[] = {50, 60, 70};
  const int part[] = {40, 50, 30};
  const int starts[] = {1, 2, 3};
  OK(MPI_Type_create_subarray(3, sizes, part, starts, MPI_ORDER_C, MPI_INT, &type));
  pass_typed(type, 1, 2 << 20);
  CHECK(standin::controls() == nullptr || driver_calls("cuMemcpy3DAsync_v2") > 0);
  const int lengths[] = {3, 8, 2};
  const int places[] = {0, 5, 20};
  OK(MPI_Type_indexed(3, lengths, places, MPI_CHAR, &type));
  pass_typed(type, 20000, 1 << 20, Kind::pool);
  CHECK(copies_so_far() - before < 200);
}

MPI_CASE(messages, layouts_that_the_driver_refuses) {
  use_gpu();
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(50, 500, -600, MPI_INT, &type));
  pass_typed(type, 1, 1 << 20);
  MPI_Datatype column = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(40, 1, 30, MPI_DOUBLE, &column));
  OK(MPI_Type_create_resized(column, 0, sizeof(double), &type));
  OK(MPI_Type_free(&column));
  pass_typed(type, 30, 1 << 16, Kind::managed);
}

MPI_CASE(messages, one_type_over_host_and_device_memory) {
  use_gpu();
  const Memory parts[] = {{Kind::pageable, pattern(100, rank)},
                          {Kind::device, pattern(100, rank)},
                          {Kind::device, pattern(100, rank)}};
  int owner = rank;
  for (void* const base : {MPI_BOTTOM, static_cast<void*>(parts[0].data())}) {
    MPI_Aint places[3];
    for (int i = 0; i < 3; ++i)
      places[i] = reinterpret_cast<MPI_Aint>(parts[i].data()) - reinterpret_cast<MPI_Aint>(base);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    OK(MPI_Type_create_hindexed_block(3, 100, places, MPI_BYTE, &type));
    OK(MPI_Type_commit(&type));
    OK(MPI_Sendrecv_replace(base, 1, type, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                            MPI_STATUS_IGNORE));
    OK(MPI_Type_free(&type));
    owner = 1 - owner;
    for (const Memory& part : parts) CHECK(part.contents() == pattern(100, owner));
  }
}

MPI_CASE(messages, external32_is_packed_into_device_memory) {
  use_gpu();
  const Memory values(Kind::device, std::vector<int>{1, 258});
  const Memory packed(Kind::device, Bytes(8));
  const Memory back(Kind::managed, Bytes(8));
  MPI_Aint written = 0;
  MPI_Aint read = 0;
  OK(MPI_Pack_external("external32", values.data(), 2, MPI_INT, packed.data(), 8, &written));
  OK(MPI_Unpack_external("external32", packed.data(), 8, &read, back.data(), 2, MPI_INT));
  CHECK(packed.contents() == (Bytes{0, 0, 0, 1, 0, 0, 1, 2}));
  CHECK(back.contents() == values.contents());
}

MPI_CASE(messages, a_buffer_at_a_freed_address_is_another_buffer) {
  use_gpu();
  const long before = standin::controls() != nullptr ? standin::controls()->open_mappings() : 0;
  for (int round = 0; round < 12; ++round)
    pass(round % 2, Kind::device, Kind::device, kLong, round);
  CHECK(standin::controls() == nullptr || standin::controls()->open_mappings() <= before + 2);
}

MPI_CASE(messages, the_threads_context_is_neither_needed_nor_changed) {
  const cuda::Context context = use_gpu();
  const Memory memory(Kind::device, pattern(kLong, rank));
  for (const cuda::Context current : {cuda::Context{}, context}) {
    CU(cuda::cuCtxSetCurrent(current));
    OK(MPI_Bcast(memory.data(), kLong, MPI_BYTE, 1, MPI_COMM_WORLD));
    cuda::Context after = nullptr;
    CU(cuda::cuCtxGetCurrent(&after));
    CHECK(after == current);
  }
  CHECK(memory.contents() == pattern(kLong, 1));
}

MPI_CASE(messages, a_short_send_that_the_driver_refuses_sends_nothing) {
  use_gpu();
  const Memory memory(Kind::device, Bytes(2 << 20));
  CHECK_CLASS(MPI_Send(memory.data() + (2 << 20) - 50, 100, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD),
              MPI_ERR_BUFFER);
  pass(0, Kind::device, Kind::device, 50, 1);
}

MPI_CASE(messages, go_on_after_the_device_is_reset) {
  use_gpu();
  pass(0, Kind::pool, Kind::device, kLong);
  OK(MPI_Barrier(MPI_COMM_WORLD));
  CU(cuda::cuDevicePrimaryCtxReset_v2(0));
  use_gpu();
  for (const int length : {8, kLong}) pass(1, Kind::pool, Kind::device, length);
}

MPI_CASE(paths, are_reported_with_both_kinds) {
  use_gpu();
  keep_records();
  const std::string staged = on_one_node() ? "staged " : "staged TCP";
  const std::string direct = on_one_node() ? "CUDA IPC" : staged;
  const struct {
    Kind source, target;
    const char *from, *to;
  } trials[] = {{Kind::device, Kind::device, "cuda:device", "cuda:device"},
                {Kind::pool, Kind::mapped, "cuda:device", "cuda:device"},
                {Kind::pinned, Kind::device, "cuda:host", "cuda:device"},
                {Kind::managed, Kind::pageable, "cuda:managed", "system"}};
  for (const auto& [source, target, from, to] : trials) {
    for (const int sender : {0, 1}) {
      const Passage passage = pass(sender, source, target, kLong);
      CHECK(passage.transport == direct);
      CHECK(passage.send_memory == from && passage.receive_memory == to);
      CHECK(passage.bytes_per_second > 0);
    }
  }
  const Passage brief = pass(0, Kind::device, Kind::pinned, 8);
  CHECK(brief.transport.starts_with(staged) && brief.send_memory == "cuda:device");
}

// Over the strict provider, whose reads take up to 100,000 bytes.
MPI_CASE(fabric, reads_device_memory_that_it_can_register) {
  use_gpu();
  keep_records();
  const std::string staged = "staged libfabric (strict)";
  const bool registers = std::getenv("STRICT_LACKS") == nullptr;
  const struct {
    Kind source, target;
    int length;
    bool direct;
  } trials[] = {
      {Kind::device, Kind::device, 90000, true},   {Kind::pageable, Kind::pool, 90000, true},
      {Kind::device, Kind::pageable, 90000, true}, {Kind::managed, Kind::device, 90000, false},
      {Kind::device, Kind::managed, 90000, false}, {Kind::device, Kind::device, kLong, false}};
  for (const auto& [source, target, length, direct] : trials) {
    for (const int from : {0, 1, 0, 1}) {
      CHECK(pass(from, source, target, length, from).transport ==
            (direct && registers ? "FI_HMEM (strict)" : staged));
    }
  }
}

// The rest need the stand-in.
MPI_CASE(faults, memory_that_cannot_be_mapped_is_staged) {
  use_gpu();
  keep_records();
  for (const int from : {0, 1}) {
    standin::controls()->fail("cuIpcOpenMemHandle_v2", 1, cuda::kInvalidContext);
    CHECK(pass(from, Kind::device, Kind::device, kLong).transport == "staged pipelined copy");
  }
  standin::controls()->fail("cuIpcOpenMemHandle_v2", 1 << 30, cuda::kInvalidContext);
}

MPI_CASE(faults, no_room_for_a_bounce_means_staging) {
  use_gpu();
  const Memory memory(Kind::pool, pattern(kLong, rank));
  if (rank == 1) standin::controls()->fail("cuMemAlloc_v2", 1, cuda::kOutOfMemory);
  OK(MPI_Sendrecv_replace(memory.data(), kLong, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                          MPI_STATUS_IGNORE));
  CHECK(memory.contents() == pattern(kLong, 1 - rank));
  standin::controls()->fail("cuMemAlloc_v2", 1 << 30, cuda::kOutOfMemory);
}

// A staged message has partly gone by then.
MPI_CASE(failure, of_the_senders_copy_is_an_error_at_both_ends) {
  use_gpu();
  const Memory memory(Kind::device, Bytes(kLong));
  if (rank == 0) {
    standin::controls()->fail("cuMemcpyAsync", on_one_node() ? 1 : 4, cuda::kContextDestroyed);
    CHECK_CLASS(MPI_Send(memory.data(), kLong, MPI_BYTE, 1, 0, MPI_COMM_WORLD), MPI_ERR_OTHER);
  } else {
    CHECK_CLASS(MPI_Recv(memory.data(), kLong, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                MPI_ERR_OTHER);
  }
  pass(0, Kind::device, Kind::device, kLong, 1);
}

MPI_CASE(faults, each_rank_on_a_gpu_of_its_own) {
  use_gpu(rank);
  keep_records();
  for (const int from : {0, 1}) {
    const long before = driver_calls("cuIpcOpenMemHandle_v2");
    CHECK(pass(from, Kind::device, Kind::device, kLong + 4096).transport == "CUDA IPC");
    CHECK_EQ(driver_calls("cuIpcOpenMemHandle_v2") - before, rank == from ? 1 : 0);
  }
}

// With TERN_GPU_IPC_CACHE=8M.
MPI_CASE(cache, holds_little_of_what_the_peer_has_freed) {
  use_gpu();
  std::vector<std::unique_ptr<Memory>> all;
  for (int round = 0; round < 10; ++round) {
    const Memory& memory =
        *all.emplace_back(std::make_unique<Memory>(Kind::device, pattern(2 << 20, rank)));
    OK(MPI_Bcast(memory.data(), 2 << 20, MPI_BYTE, 0, MPI_COMM_WORLD));
    CHECK(memory.contents() == pattern(2 << 20, 0));
  }
  // The stand-in may have been too slow to show as idle, which puts unmapping off.
  for (int tries = 0; tries < 100; ++tries) {
    int open = static_cast<int>(standin::controls()->open_mappings());
    OK(MPI_Allreduce(MPI_IN_PLACE, &open, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
    if (open <= 4) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    OK(MPI_Bcast(all.front()->data(), 2 << 20, MPI_BYTE, 0, MPI_COMM_WORLD));
  }
  CHECK(false);
}
