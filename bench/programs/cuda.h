// The little of CUDA that the GPU kernels need. The driver is loaded at the first call, and each
// rank takes a device in turn.
#pragma once

#include <stddef.h>

typedef enum { kMalloc, kPinned, kDevice, kPool } Memory;

enum { kGpuBufferBytes = 32 << 20 };

// One of four buffers of that kind, with kGpuBufferBytes each.
unsigned char* gpu_buffer(Memory memory, int which, int rank);
// Between any memories. It returns once the copy is over.
void gpu_copy(void* to, const void* from, size_t bytes);
