// The stand-in driver's own rules. A real driver should pass the suites "bare_driver" and "driver"
// too; "standin" has what only the stand-in promises.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstring>
#include <numeric>
#include <string>
#include <thread>

#include "gpu/cuda_driver.hpp"
#include "gpu/standin.hpp"
#include "harness/cases.hpp"

#define CU(call) CHECK_EQ(call, kSuccess)

using namespace cuda;

namespace {

// A current context, a stream, and a pinned word with which to hold streams up.
struct Rig {
  explicit Rig(int device = 0) {
    CU(cuInit(0));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
    CU(cuStreamCreate(&stream, kNonBlocking));
    CU(cuMemHostAlloc(reinterpret_cast<void**>(&pinned), 4096, 0));
    std::memset(pinned, 0, 4096);
    CU(cuMemAlloc_v2(reinterpret_cast<void**>(&memory), 4096));
  }
  void hold(Stream held) const { CU(cuStreamWaitValue32_v2(held, pinned, 1, 0)); }
  void let_go() const { std::atomic_ref(*pinned).store(1); }
  void copy(void* to, const void* from, std::size_t bytes) const {
    CU(cuMemcpyAsync(to, from, bytes, stream));
    CU(cuStreamSynchronize(stream));
  }

  Context context = nullptr;
  Stream stream = nullptr;
  std::uint32_t* pinned = nullptr;
  char* memory = nullptr;
};

std::uint64_t attribute(const void* address, Attribute which) {
  std::uint64_t value = 0;
  void* place = &value;
  CU(cuPointerGetAttributes(1, &which, &place, address));
  return value;
}

IpcHandle handle_of_rank_0(void* address) {
  IpcHandle handle{};
  if (test::rank == 0) CU(cuIpcGetMemHandle(&handle, address));
  OK(MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 0, MPI_COMM_WORLD));
  return handle;
}

template <class T>
T reduced(const Rig& rig, const char* name, T a, T b) {
  Module module = nullptr;
  Kernel kernel = nullptr;
  CU(cuModuleLoadData(&module, (std::string(".version .target .entry ") + name).c_str()));
  CHECK_EQ(cuModuleGetFunction(&kernel, module, "tern_bor_u8"), kNotFound);
  CU(cuModuleGetFunction(&kernel, module, name));
  T values[2]{a, b};
  rig.copy(rig.memory, values, sizeof values);
  char* places[2]{rig.memory, rig.memory + sizeof a};
  std::uint64_t count = 1;
  void* arguments[]{&places[0], &places[1], &places[0], &count};
  CU(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, rig.stream, arguments, nullptr));
  rig.copy(values, rig.memory, sizeof a);
  return values[0];
}

}  // namespace

MPI_CASE(bare_driver, needs_init_and_a_context_on_each_thread) {
  int count = 0;
  CHECK_EQ(cuDeviceGetCount(&count), kNotInitialized);
  const Rig rig;
  std::thread([&] {
    void* address = nullptr;
    CHECK_EQ(cuMemAlloc_v2(&address, 8), kInvalidContext);
    CU(cuCtxPushCurrent_v2(rig.context));
    CU(cuMemAlloc_v2(&address, 8));
    CU(cuCtxPopCurrent_v2(nullptr));
    CHECK_EQ(cuCtxGetDevice(&count), kInvalidContext);
  }).join();
}

MPI_CASE(driver, each_kind_has_its_attributes) {
  const Rig rig;
  void* managed = nullptr;
  void* pooled = nullptr;
  CU(cuMemAllocManaged(&managed, 100, kAttachGlobal));
  CU(cuMemAllocAsync(&pooled, 100, rig.stream));
  CHECK_EQ(attribute(&rig, kMemoryType), 0);
  CHECK_EQ(attribute(rig.pinned, kMemoryType), kHostMemory);
  CHECK_EQ(attribute(rig.memory + 9, kRangeStart), reinterpret_cast<std::uintptr_t>(rig.memory));
  CHECK(attribute(rig.memory, kRangeSize) == 4096 && attribute(rig.memory, kIpcCapable) == 1);
  CHECK(attribute(managed, kMemoryType) == kDeviceMemory && attribute(managed, kIsManaged) == 1);
  CHECK(attribute(pooled, kMemoryType) == kDeviceMemory && attribute(pooled, kContextOf) == 0);
  IpcHandle handle;
  for (void* each : {managed, pooled}) CHECK_EQ(cuIpcGetMemHandle(&handle, each), kInvalidValue);
  CU(cuMemFreeAsync(pooled, rig.stream));
  CU(cuMemFree_v2(managed));
}

MPI_CASE(driver, a_copy_may_span_the_mappings_of_a_reservation) {
  const Rig rig;
  char* base = nullptr;
  CU(cuMemAddressReserve(reinterpret_cast<void**>(&base), 2 * kGranule, 0, nullptr, 0));
  for (char* part : {base, base + kGranule}) {
    const PhysicalProperties properties;
    Physical physical = 0;
    CU(cuMemCreate(&physical, kGranule, &properties, 0));
    CU(cuMemMap(part, kGranule, 0, physical, 0));
    CU(cuMemRelease(physical));
  }
  const Access access;
  CU(cuMemSetAccess(base, 2 * kGranule, &access, 1));
  CHECK(attribute(base, kMemoryType) == kDeviceMemory && attribute(base, kIpcCapable) == 0);
  rig.copy(base + kGranule - 3, "across", 7);
  rig.copy(rig.pinned, base + kGranule - 3, 7);
  CHECK_EQ(std::memcmp(rig.pinned, "across", 7), 0);
  for (char* part : {base, base + kGranule}) CU(cuMemUnmap(part, kGranule));
  CU(cuMemAddressFree(base, 2 * kGranule));
}

MPI_CASE(driver, a_copy_reads_pinned_memory_late_and_pageable_memory_at_once) {
  const Rig rig;
  std::uint32_t pageable[2]{5, 0};
  rig.hold(rig.stream);
  CU(cuMemcpyAsync(rig.memory, pageable, 4, rig.stream));
  CU(cuMemcpyAsync(rig.memory + 4, &rig.pinned[1], 4, rig.stream));
  CU(cuStreamWriteValue32_v2(rig.stream, &rig.pinned[2], 7, 0));
  CHECK_EQ(cuStreamQuery(rig.stream), kNotReady);
  pageable[0] = rig.pinned[1] = 6;
  rig.let_go();
  while (std::atomic_ref(rig.pinned[2]) != 7) std::this_thread::yield();
  CU(cuMemcpyAsync(pageable, rig.memory, 8, rig.stream));
  CHECK(pageable[0] == 5 && pageable[1] == 6);
}

MPI_CASE(driver, strided_copies_keep_to_their_pitch_and_allocation) {
  const Rig rig;
  char bytes[64];
  std::iota(bytes, bytes + 64, 0);
  const Copy3D box{{.x = 1, .address = bytes, .pitch = 4, .height = 4},
                   {.address = rig.memory, .pitch = 2, .height = 2},
                   2,
                   2,
                   2};
  CU(cuMemcpy3DAsync_v2(&box, rig.stream));
  Copy2D rows{{.address = rig.memory, .pitch = 2}, {.address = bytes, .pitch = 1}, 1, 4};
  CU(cuMemcpy2DAsync_v2(&rows, rig.stream));
  CHECK(bytes[0] == 1 && bytes[1] == 5 && bytes[2] == 17 && bytes[3] == 21 && bytes[4] == 4);
  rows.width = 2;
  CHECK_EQ(cuMemcpy2DAsync_v2(&rows, rig.stream), kInvalidValue);
  CHECK_EQ(cuMemcpyAsync(bytes, rig.memory + 4090, 7, rig.stream), kInvalidValue);
}

MPI_CASE(driver, the_legacy_stream_holds_up_blocking_streams_and_a_free) {
  const Rig rig;
  Stream blocking = nullptr;
  Event event = nullptr;
  CU(cuStreamCreate(&blocking, 0));
  CU(cuEventCreate(&event, 0));
  rig.hold(nullptr);
  CU(cuStreamWriteValue32_v2(blocking, &rig.pinned[1], 1, 0));
  rig.copy(&rig.pinned[2], rig.memory, 4);
  CU(cuCtxRecordEvent(rig.context, event));
  CHECK_EQ(cuEventQuery(event), kNotReady);
  std::thread opener([&] {
    usleep(20000);
    CHECK_EQ(std::atomic_ref(rig.pinned[1]), 0);
    rig.let_go();
  });
  CU(cuMemFree_v2(rig.memory));
  CHECK_EQ(rig.pinned[1], 1);
  CU(cuEventQuery(event));
  opener.join();
}

MPI_CASE(standin, a_load_from_the_device_faults) {
  const Rig rig;
  if (fork() == 0) {
    std::signal(SIGSEGV, [](int) { _exit(42); });
    _exit(*static_cast<volatile char*>(rig.memory) != 0 ? 1 : 0);
  }
  int status = 0;
  CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 42);
}

MPI_CASE(standin, handles_are_counted_and_go_stale) {
  Rig rig(test::rank);
  const bool exporter = test::rank == 0;
  void* mapped = nullptr;
  void* again = nullptr;
  rig.copy(rig.memory, exporter ? "first" : "other", 6);
  const IpcHandle first = handle_of_rank_0(rig.memory);
  for (void** place : {&mapped, &again}) {
    CHECK_EQ(cuIpcOpenMemHandle_v2(place, first, 1), exporter ? kInvalidContext : kSuccess);
  }
  if (!exporter) {
    CHECK(again == mapped);
    CU(cuIpcCloseMemHandle(mapped));
    CHECK_EQ(standin::controls()->open_mappings(), 1);
    rig.copy(rig.pinned, mapped, 6);
    CHECK_EQ(std::memcmp(rig.pinned, "first", 6), 0);
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  const std::uint64_t id = attribute(rig.memory, kBufferId);
  CU(cuMemFree_v2(rig.memory));
  CU(cuMemAlloc_v2(&again, 4096));
  CHECK(again == rig.memory && attribute(again, kBufferId) != id);
  const IpcHandle second = handle_of_rank_0(again);
  if (!exporter) {
    CHECK_EQ(cuIpcOpenMemHandle_v2(&again, second, 1), kAlreadyMapped);
    CU(cuIpcCloseMemHandle(mapped));
    CHECK_EQ(standin::controls()->open_mappings(), 0);
    CHECK_EQ(cuIpcOpenMemHandle_v2(&again, first, 1), kInvalidHandle);
    CU(cuIpcOpenMemHandle_v2(&again, second, 1));
  }
}

MPI_CASE(standin, kernels_do_what_their_names_say) {
  const Rig rig;
  CHECK_EQ(reduced<std::int8_t>(rig, "tern_sum_s8", 127, 2), -127);
  CHECK_EQ(reduced<std::uint64_t>(rig, "tern_lxor_u64", 4, 0), 1);
  CHECK(std::isnan(reduced<float>(rig, "tern_max_f32", 1, NAN)));
  CHECK_EQ(reduced<std::uint16_t>(rig, "tern_prod_f16", 0x3e00, 0xc200), 0xc480);  // 1.5 * -3
  CHECK_EQ(reduced<std::uint16_t>(rig, "tern_sum_f16", 0x7bff, 0x7bff), 0x7c00);
  CHECK_EQ(reduced<std::uint16_t>(rig, "tern_sum_f16", 0x03ff, 0x0001), 0x0400);
}

MPI_CASE(standin, a_chosen_call_fails) {
  const Rig rig;
  const long before = standin::controls()->calls("cuStreamQuery");
  standin::controls()->fail("cuStreamQuery", 2, kOutOfMemory);
  for (const Result each : {kSuccess, kOutOfMemory, kSuccess}) {
    CHECK_EQ(cuStreamQuery(rig.stream), each);
  }
  CHECK_EQ(standin::controls()->calls("cuStreamQuery"), before + 3);
}

MPI_CASE(standin, a_reset_takes_streams_and_memory_with_it) {
  Rig rig;
  std::uint64_t ids[2];
  CU(cuCtxGetId(rig.context, &ids[0]));
  CU(cuDevicePrimaryCtxReset_v2(0));
  CHECK_EQ(cuCtxGetId(rig.context, &ids[1]), kContextDestroyed);
  CU(cuDevicePrimaryCtxRetain(&rig.context, 0));
  CU(cuCtxGetId(rig.context, &ids[1]));
  CHECK(ids[0] != ids[1] && attribute(rig.memory, kMemoryType) == 0);
  CHECK_EQ(cuStreamQuery(rig.stream), kContextDestroyed);
}
