// The part of CUDA's driver API that the tests use, so that they build with no toolkit. Programs
// that include it run on NVIDIA's libcuda.so.1 and on the stand-in. Device addresses are void*
// here; the driver's 64-bit integers are passed the same way.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cuda {

using Context = struct ContextState*;
using Stream = struct StreamState*;  // null is the current context's legacy stream
using Event = struct EventState*;
using Module = struct ModuleState*;
using Kernel = struct KernelState*;
using Physical = std::uint64_t;  // memory from cuMemCreate

enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kAlreadyMapped = 208,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kNotFound = 500,
  kNotReady = 600,
  kContextDestroyed = 709,
};

enum Attribute : int {
  kContextOf = 1,
  kMemoryType = 2,
  kBufferId = 7,
  kIsManaged = 8,
  kOrdinal = 9,
  kIpcCapable = 10,
  kRangeStart = 11,
  kRangeSize = 12,
};

enum MemoryType : int { kHostMemory = 1, kDeviceMemory = 2, kUnifiedMemory = 4 };

constexpr unsigned kNonBlocking = 1;   // a stream that ignores the legacy stream
constexpr unsigned kAttachGlobal = 1;  // managed memory that any stream may use
constexpr unsigned kLazyPeerAccess = 1;
constexpr std::size_t kGranule = 2 << 20;  // of virtual memory management

struct Uuid {
  char bytes[16];
};

struct IpcHandle {
  char bytes[64];
};

struct Copy2D {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    MemoryType type = kUnifiedMemory;
    void* host = nullptr;
    void* address = nullptr;
    void* array = nullptr;
    std::size_t pitch = 0;
  } from, to;
  std::size_t width = 0;
  std::size_t height = 0;
};

struct Copy3D {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    std::size_t z = 0;
    std::size_t level = 0;
    MemoryType type = kUnifiedMemory;
    void* host = nullptr;
    void* address = nullptr;
    void* array = nullptr;
    void* reserved = nullptr;
    std::size_t pitch = 0;
    std::size_t height = 0;
  } from, to;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 0;
};

struct PhysicalProperties {
  int type = 1;  // pinned
  int handle_types = 0;
  int location_type = 1;  // a device
  int device = 0;
  void* windows_only = nullptr;
  std::uint64_t flags = 0;
};

struct Access {
  int location_type = 1;
  int device = 0;
  int flags = 3;  // read and write
};

static_assert(sizeof(Copy2D) == 128 && sizeof(Copy3D) == 200 && sizeof(PhysicalProperties) == 32);

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
Result cuInit(unsigned flags);
Result cuGetErrorString(Result code, const char** text);
Result cuDeviceGetCount(int* count);
Result cuDeviceGet(int* device, int ordinal);
Result cuDeviceGetUuid_v2(Uuid* uuid, int device);
Result cuDevicePrimaryCtxRetain(Context* context, int device);
Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active);
Result cuDevicePrimaryCtxReset_v2(int device);

Result cuCtxGetCurrent(Context* context);
Result cuCtxSetCurrent(Context context);
Result cuCtxPushCurrent_v2(Context context);
Result cuCtxPopCurrent_v2(Context* context);
Result cuCtxGetId(Context context, std::uint64_t* id);
Result cuCtxGetDevice(int* device);
Result cuCtxGetStreamPriorityRange(int* least, int* greatest);
Result cuCtxSynchronize();
Result cuCtxRecordEvent(Context context, Event event);
Result cuEventCreate(Event* event, unsigned flags);
Result cuEventQuery(Event event);

Result cuStreamCreate(Stream* stream, unsigned flags);
Result cuStreamCreateWithPriority(Stream* stream, unsigned flags, int priority);
Result cuStreamDestroy_v2(Stream stream);
Result cuStreamGetCtx(Stream stream, Context* context);
Result cuStreamIsCapturing(Stream stream, int* status);
Result cuStreamQuery(Stream stream);
Result cuStreamSynchronize(Stream stream);
Result cuStreamWriteValue32_v2(Stream stream, void* word, std::uint32_t value, unsigned flags);
Result cuStreamWriteValue64_v2(Stream stream, void* word, std::uint64_t value, unsigned flags);
Result cuStreamWaitValue32_v2(Stream stream, void* word, std::uint32_t value, unsigned flags);

Result cuMemcpyAsync(void* to, const void* from, std::size_t bytes, Stream stream);
Result cuMemcpy2DAsync_v2(const Copy2D* copy, Stream stream);
Result cuMemcpy3DAsync_v2(const Copy3D* copy, Stream stream);

Result cuPointerGetAttributes(unsigned count, const Attribute* attributes, void** values,
                              const void* address);
Result cuMemAlloc_v2(void** address, std::size_t bytes);
Result cuMemAllocManaged(void** address, std::size_t bytes, unsigned flags);
Result cuMemFree_v2(void* address);
Result cuMemHostAlloc(void** address, std::size_t bytes, unsigned flags);
Result cuMemFreeHost(void* address);
Result cuMemAllocAsync(void** address, std::size_t bytes, Stream stream);
Result cuMemFreeAsync(void* address, Stream stream);

Result cuMemAddressReserve(void** address, std::size_t bytes, std::size_t alignment, void* hint,
                           std::uint64_t flags);
Result cuMemAddressFree(void* address, std::size_t bytes);
Result cuMemCreate(Physical* physical, std::size_t bytes, const PhysicalProperties* properties,
                   std::uint64_t flags);
Result cuMemRelease(Physical physical);
Result cuMemMap(void* address, std::size_t bytes, std::size_t offset, Physical physical,
                std::uint64_t flags);
Result cuMemUnmap(void* address, std::size_t bytes);
Result cuMemSetAccess(void* address, std::size_t bytes, const Access* access, std::size_t count);

Result cuIpcGetMemHandle(IpcHandle* handle, void* address);
Result cuIpcOpenMemHandle_v2(void** address, IpcHandle handle, unsigned flags);
Result cuIpcCloseMemHandle(void* address);

Result cuModuleLoadData(Module* module, const void* text);
Result cuModuleGetFunction(Kernel* kernel, Module module, const char* name);
Result cuLaunchKernel(Kernel kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Stream stream, void** arguments, void** extra);
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace cuda
