#include "cuda.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "commands.h"

static void* stream;

// Every function of the driver takes words and gives an error code.
typedef int (*Function)(size_t, size_t, size_t, size_t);

static Function find(const char* name) {
  static void* driver;
  if (driver == NULL) driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == NULL) die("the GPU rows need CUDA's driver");
  return (Function)dlsym(driver, name);
}

#define CALL(name, a, b, c, d)                                                                   \
  do {                                                                                           \
    static Function function;                                                                    \
    if (function == NULL) function = find(#name);                                                \
    if (function((size_t)(a), (size_t)(b), (size_t)(c), (size_t)(d)) != 0) die(#name " failed"); \
  } while (0)

static void start(int rank) {
  int devices = 0;
  int device = 0;
  void* context = NULL;
  CALL(cuInit, 0, 0, 0, 0);
  CALL(cuDeviceGetCount, &devices, 0, 0, 0);
  CALL(cuDeviceGet, &device, devices > 1 ? rank % devices : 0, 0, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, device, 0, 0);
  CALL(cuCtxSetCurrent, context, 0, 0, 0);
  CALL(cuStreamCreate, &stream, 1, 0, 0);
}

unsigned char* gpu_buffer(Memory memory, int which, int rank) {
  static unsigned char* buffers[kPool + 1][4];
  unsigned char** const buffer = &buffers[memory][which];
  if (stream == NULL) start(rank);
  if (*buffer != NULL) return *buffer;
  if (memory == kMalloc) *buffer = malloc(kGpuBufferBytes);
  if (memory == kPinned) CALL(cuMemHostAlloc, buffer, kGpuBufferBytes, 0, 0);
  if (memory == kDevice) CALL(cuMemAlloc_v2, buffer, kGpuBufferBytes, 0, 0);
  if (memory == kPool) CALL(cuMemAllocAsync, buffer, kGpuBufferBytes, stream, 0);
  if (*buffer == NULL) die("out of memory");
  return *buffer;
}

void gpu_copy(void* to, const void* from, size_t bytes) {
  CALL(cuMemcpyAsync, to, from, bytes, stream);
  CALL(cuStreamSynchronize, stream, 0, 0, 0);
}
