// A stand-in for libcuda.so.1 that needs no GPU, and is as strict as CUDA's manual allows.
// Device addresses fault on any access by the CPU; their bytes are in a memory file that is mapped
// elsewhere. Work runs late, on a thread. One lock guards all state, and is held while work runs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "gpu/cuda_driver.hpp"

namespace cuda {

constexpr int kDevices = 2;
constexpr std::size_t kPage = 64 << 10;  // a multiple of every machine's page

struct Work {
  std::uint64_t serial;
  std::chrono::steady_clock::time_point due;
  std::function<bool()> attempt;  // false if it holds its stream up, and must be tried again
};

struct StreamState {
  Context context;
  bool blocking;
  Result state = kSuccess;  // what a call that names it gives
  std::deque<Work> queue{};
};

// Only primary contexts exist. A reset keeps the handle and changes the id.
struct ContextState {
  std::uint64_t id = 0;  // 0 while inactive
  int draining = 0;      // calls that wait for all streams, and keep new work out meanwhile
  Stream legacy = nullptr;
  std::map<std::thread::id, Stream> per_thread;
  std::vector<Stream> streams;
};

// What dies with its context.
struct Owned {
  Context context;
  std::uint64_t context_id;
};
struct EventState : Owned {
  std::uint64_t serial = 0;
};
struct ModuleState : Owned {
  std::string text;
};
struct KernelState : Owned {
  void (*run)(int operation, const void* a, const void* b, void* out, std::size_t count);
  int operation;
  std::size_t element_size;
};

enum class Kind { kDevice, kManaged, kPinned, kPool, kVirtual, kImported };

struct Granule {
  std::uint64_t id = 0;  // 0 while unmapped
  bool accessible = false;
};

struct Allocation {
  Kind kind;
  Context context;  // null for pool and virtual memory
  int device;
  std::size_t size;
  char* address = nullptr;
  char* backing = nullptr;  // null once freed
  std::uint64_t id = 0;
  std::size_t file_offset = 0;
  std::vector<Granule> granules{};  // of virtual memory
  int exporter = 0;                 // of imported memory, as are the next three
  char* exporter_address = nullptr;
  std::uint64_t exporter_id = 0;
  int opens = 1;
};

// Bytes that a call names. With no allocation, they are pageable.
struct Range {
  std::shared_ptr<Allocation> allocation;
  char* address;
  std::size_t size;

  bool on_device() const { return allocation && allocation->kind != Kind::kPinned; }
  char* bytes() const;  // ends the process if they have been freed
};

struct Tally {
  long calls = 0;
  long failing_call = 0;
  Result failure = kSuccess;
  const char* last_broken_rule = nullptr;  // which is not printed again
};

struct Driver {
  std::mutex lock;
  std::condition_variable_any work_came;
  std::condition_variable_any work_went;
  bool worker_idle = false;
  int file = -1;  // -1 before cuInit
  std::size_t file_used = 0;
  std::uint64_t serial = 0;  // numbers work, contexts and allocations
  ContextState contexts[kDevices];
  std::map<const char*, std::shared_ptr<Allocation>> allocations;
  std::multimap<std::size_t, char*> freed_addresses;
  std::map<Physical, Allocation> physical;
  std::map<std::string, Tally, std::less<>> tallies;
  // Kept for good, so that a stale handle is recognised.
  std::list<StreamState> streams;
  std::list<EventState> events;
  std::list<ModuleState> modules;
  std::list<KernelState> kernels;
};
Driver& driver();

struct Refusal {
  Result code;
  const char* rule;
};
inline void require(bool holds, Result code, const char* rule) {
  if (!holds) throw Refusal{code, rule};
}
// For what would be a fault on the device, or undefined behaviour.
[[noreturn]] void fault(const char* what);

// Counts a call, and runs its body under the lock. A refusal is printed, and its code returned.
Result enter(const char* function, const std::function<void()>& body, bool needs_init = true);

Context current_context();
inline int device_of(Context context) { return static_cast<int>(context - driver().contexts); }
inline Owned owned_by_current() { return {current_context(), current_context()->id}; }
void require_alive(const Owned* object);

Stream new_stream(Context context, bool blocking);
Stream resolve(Stream stream);
Stream admit(Stream stream);  // resolves a stream that is to get work, and waits for its turn
void submit(Stream stream, std::function<bool()> attempt);
void finish(Stream stream);
void drain(Context context);
void run_worker();

std::shared_ptr<Allocation> allocation_at(const void* address);
Allocation& allocation_from(const void* base, std::initializer_list<Kind> kinds);
Range range_at(const void* address, std::size_t size);
char* map_file(int file, std::size_t offset, std::size_t size, char* place = nullptr);
char* reserve_addresses(std::size_t size, std::size_t alignment = kPage);
void take_storage(Allocation& allocation);
void drop_storage(const Allocation& allocation);
void* publish(Allocation allocation);
void release(Allocation& allocation);

}  // namespace cuda
