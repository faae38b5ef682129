// Devices, their primary contexts, and each thread's stack of contexts.

#include "gpu/driver/driver.hpp"

namespace cuda {

namespace {

// Plain data, since exit handlers run after the main thread's destructors.
constexpr int kMaxDepth = 64;
thread_local Context stack[kMaxDepth];
thread_local int depth = 0;

Context primary(int device) {
  require(device >= 0 && device < kDevices, kInvalidDevice, "no such device");
  return &driver().contexts[device];
}

Context known(Context context) {
  require(context == primary(0) || context == primary(1), kInvalidContext, "not a context");
  return context;
}

Context alive(Context context) {
  require(context->id != 0, kContextDestroyed, "the context was reset, and not retained since");
  return context;
}

void push(Context context) {
  if (depth == kMaxDepth) fault("contexts are pushed and not popped");
  stack[depth] = known(context);
  ++depth;
}

}  // namespace

Context current_context() {
  require(depth > 0, kInvalidContext, "this thread has no current context");
  return alive(stack[depth - 1]);
}

void require_alive(const Owned* object) {
  require(object != nullptr, kInvalidHandle, "the handle is null");
  require(object->context->id == object->context_id, kContextDestroyed, "its context was reset");
}

Result cuDeviceGetCount(int* count) {
  return enter(__func__, [&] { *count = kDevices; });
}

Result cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, [&] { *device = device_of(primary(ordinal)); });
}

Result cuDeviceGetUuid_v2(Uuid* uuid, int device) {
  return enter(__func__, [&] {
    *uuid = {"stand-in device"};
    uuid->bytes[15] = static_cast<char>('0' + device_of(primary(device)));
  });
}

Result cuDevicePrimaryCtxRetain(Context* context, int device) {
  return enter(__func__, [&] {
    *context = primary(device);
    if ((*context)->id != 0) return;
    (*context)->id = ++driver().serial;
    (*context)->legacy = new_stream(*context, true);
  });
}

Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return enter(__func__, [&] {
    *active = primary(device)->id != 0 ? 1 : 0;
    *flags = 0;
  });
}

Result cuDevicePrimaryCtxReset_v2(int device) {
  return enter(__func__, [&] {
    Context context = primary(device);
    drain(context);
    for (Stream stream : context->streams) stream->state = kContextDestroyed;
    context->streams.clear();
    context->per_thread.clear();
    context->id = 0;
    for (const auto allocations = driver().allocations; const auto& each : allocations) {
      if (each.second->context == context) release(*each.second);
    }
  });
}

Result cuCtxGetCurrent(Context* context) {
  return enter(__func__, [&] { *context = depth > 0 ? stack[depth - 1] : nullptr; });
}

Result cuCtxSetCurrent(Context context) {
  return enter(__func__, [&] {
    if (context != nullptr) known(context);
    if (depth > 0) --depth;
    if (context != nullptr) push(context);
  });
}

Result cuCtxPushCurrent_v2(Context context) {
  return enter(__func__, [&] { push(context); });
}

Result cuCtxPopCurrent_v2(Context* context) {
  return enter(__func__, [&] {
    require(depth > 0, kInvalidContext, "this thread has no current context");
    --depth;
    if (context != nullptr) *context = stack[depth];
  });
}

Result cuCtxGetId(Context context, std::uint64_t* id) {
  return enter(__func__,
               [&] { *id = (context != nullptr ? alive(known(context)) : current_context())->id; });
}

Result cuCtxGetDevice(int* device) {
  return enter(__func__, [&] { *device = device_of(current_context()); });
}

Result cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return enter(__func__, [&] {
    current_context();
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
  });
}

}  // namespace cuda
