// The part of CUDA's driver interface that Tern calls, so that building needs no toolkit. Addresses
// are unified, so pointers stand for the interface's 64-bit integers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gpu/driver.hpp"

namespace tern::gpu::cuda {

enum Result : int { kSuccess = 0, kInvalidValue = 1, kOutOfMemory = 2, kNotReady = 600 };

enum Attribute : int {
  kContext = 1,
  kMemoryType = 2,
  kBufferId = 7,
  kIsManaged = 8,
  kDeviceOrdinal = 9,
  kIsIpcCapable = 10,
  kRangeStart = 11,
  kRangeSize = 12,
};

enum MemoryType : unsigned { kHostMemory = 1, kDeviceMemory = 2, kUnifiedMemory = 4 };

constexpr unsigned kNonblockingStream = 1;
constexpr unsigned kUntimedEvent = 2;
constexpr unsigned kPortableAndMapped = 3;
constexpr unsigned kLazyPeerAccess = 1;

struct Side2d {
  std::size_t x = 0;
  std::size_t y = 0;
  MemoryType type = kUnifiedMemory;
  void* host = nullptr;
  void* address = nullptr;
  void* array = nullptr;
  std::size_t pitch = 0;
};
struct Copy2d {
  Side2d from;
  Side2d to;
  std::size_t width;
  std::size_t rows;
};
static_assert(sizeof(Copy2d) == 128);

struct Side3d {
  std::array<std::size_t, 4> origin{};
  MemoryType type = kUnifiedMemory;
  void* host = nullptr;
  void* address = nullptr;
  void* array = nullptr;
  void* reserved = nullptr;
  std::size_t pitch = 0;
  std::size_t rows_apart = 0;  // from one slice to the next
};
struct Copy3d {
  Side3d from;
  Side3d to;
  std::size_t width;
  std::size_t rows;
  std::size_t slices;
};
static_assert(sizeof(Copy3d) == 200);

// Each row has a name here, the driver's symbol and its parameters. All are in CUDA 12.0.
#define TERN_CUDA_FUNCTIONS(F)                                                                 \
  F(error_text, cuGetErrorString, Result, const char**)                                        \
  F(attributes, cuPointerGetAttributes, unsigned, const Attribute*, void* const*, const void*) \
  F(device, cuDeviceGet, int*, int)                                                            \
  F(uuid, cuDeviceGetUuid_v2, void*, int)                                                      \
  F(retain_primary, cuDevicePrimaryCtxRetain, void**, int)                                     \
  F(current, cuCtxGetCurrent, void**)                                                          \
  F(current_device, cuCtxGetDevice, int*)                                                      \
  F(context_id, cuCtxGetId, void*, std::uint64_t*)                                             \
  F(push, cuCtxPushCurrent_v2, void*)                                                          \
  F(pop, cuCtxPopCurrent_v2, void**)                                                           \
  F(priorities, cuCtxGetStreamPriorityRange, int*, int*)                                       \
  F(make_stream, cuStreamCreateWithPriority, Stream*, unsigned, int)                           \
  F(stream_context, cuStreamGetCtx, Stream, void**)                                            \
  F(query_stream, cuStreamQuery, Stream)                                                       \
  F(capturing, cuStreamIsCapturing, Stream, int*)                                              \
  F(make_event, cuEventCreate, void**, unsigned)                                               \
  F(query_event, cuEventQuery, void*)                                                          \
  F(copy, cuMemcpyAsync, void*, const void*, std::size_t, Stream)                              \
  F(copy_2d, cuMemcpy2DAsync_v2, const Copy2d*, Stream)                                        \
  F(copy_3d, cuMemcpy3DAsync_v2, const Copy3d*, Stream)                                        \
  F(store_32, cuStreamWriteValue32_v2, Stream, void*, std::uint32_t, unsigned)                 \
  F(store_64, cuStreamWriteValue64_v2, Stream, void*, std::uint64_t, unsigned)                 \
  F(await_32, cuStreamWaitValue32_v2, Stream, void*, std::uint32_t, unsigned)                  \
  F(allocate, cuMemAlloc_v2, std::byte**, std::size_t)                                         \
  F(free, cuMemFree_v2, void*)                                                                 \
  F(allocate_pinned, cuMemHostAlloc, std::byte**, std::size_t, unsigned)                       \
  F(free_pinned, cuMemFreeHost, void*)                                                         \
  F(get_handle, cuIpcGetMemHandle, IpcHandle*, void*)                                          \
  F(open_handle, cuIpcOpenMemHandle_v2, std::byte**, IpcHandle, unsigned)                      \
  F(close_handle, cuIpcCloseMemHandle, void*)                                                  \
  F(load_module, cuModuleLoadData, void**, const char*)                                        \
  F(find_kernel, cuModuleGetFunction, void**, void*, const char*)                              \
  F(launch, cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Stream, void**, void**)

struct Api {
#define TERN_MEMBER(name, symbol, ...) std::add_pointer_t<Result(__VA_ARGS__)> name = nullptr;
  TERN_CUDA_FUNCTIONS(TERN_MEMBER)
#undef TERN_MEMBER
  Result (*record_context)(void*, void*) = nullptr;  // cuCtxRecordEvent, null before CUDA 12.5
};

}  // namespace tern::gpu::cuda
