// What Tern needs of a GPU vendor's driver. One file implements it for each vendor: cuda.cpp.
//
// No call leaves the thread's current context changed. None waits for the program's streams, but
// for those that say they need an idle context. Failures are thrown.
#pragma once

#include <tern/mpi_defs.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

namespace tern::gpu {

enum class Residence : std::uint8_t { pageable, pinned, device, managed };

// Whether only the driver may touch it.
constexpr bool is_on_gpu(Residence residence) noexcept { return residence >= Residence::device; }

// The allocation that holds an address. All but `residence` is meaningless for pageable memory.
struct Allocation {
  Residence residence = Residence::pageable;
  bool exportable = false;  // to another process
  int device = 0;
  void* context = nullptr;  // null if it belongs to the whole device
  std::uint64_t id = 0;     // never reused by this process
  std::byte* start = nullptr;
  std::size_t size = 0;
};

// A copy of `slices` times `rows` runs of `width` bytes, between any memories.
struct Box {
  struct Side {
    std::byte* start;
    std::ptrdiff_t row_pitch = 0;
    std::ptrdiff_t slice_pitch = 0;
  };

  // Visits its slices or, if it has one, its rows.
  template <class Visit>
  void for_each_part(Visit visit) const {
    Box part = *this;
    for (auto left = std::exchange(slices > 1 ? part.slices : part.rows, 1); left != 0; --left) {
      visit(part);
      for (Side* side : {&part.from, &part.to}) {
        side->start += slices > 1 ? side->slice_pitch : side->row_pitch;
      }
    }
  }

  Side to;
  Side from;
  std::size_t width;
  std::size_t rows = 1;
  std::size_t slices = 1;
};

// A predefined operation on numbers of one format.
struct Reduction {
  enum class Number : std::uint8_t { signed_integer, unsigned_integer, floating };

  auto operator<=>(const Reduction&) const = default;

  MPI_Op op;
  Number number;
  std::size_t width;
};

using Stream = void*;
using IpcHandle = std::array<std::byte, 64>;

// One of the program's contexts on a GPU.
class Context {
 public:
  virtual ~Context() = default;

  // The same for one GPU in every process of the host, and odd.
  virtual std::uint64_t gpu_id() = 0;

  // It waits for no other stream.
  virtual Stream make_stream() = 0;

  // Work for a stream, which does it in order. Words are in pinned memory.
  virtual void copy(Stream stream, const Box& box) = 0;
  // From pinned memory that already holds the bytes, to device memory.
  virtual void upload(Stream stream, std::byte* to, std::byte* from, std::size_t length) = 0;
  // out = a op b, on aligned numbers in this GPU's memory. The kernel has been loaded.
  virtual void reduce(Stream stream, const Reduction& reduction, const void* a, const void* b,
                      void* out, std::size_t count) = 0;
  // Earlier work is visible to the host before the word is.
  virtual void store(Stream stream, std::uint32_t* word, std::uint32_t value) = 0;
  virtual void await(Stream stream, std::uint32_t* word, std::uint32_t value) = 0;
  // Whether it only records its work, for a graph.
  virtual bool captures(Stream stream) = 0;
  // Throws if the stream's work has failed.
  virtual void check(Stream stream) = 0;

  // Pinned or device memory; null if there is none.
  virtual std::byte* allocate(Residence residence, std::size_t size) = 0;
  virtual bool export_memory(std::byte* start, IpcHandle& handle) = 0;
  // Null if this context cannot reach that memory.
  virtual std::byte* map(const IpcHandle& handle) = 0;

  // Whether no stream has work left. The calls below wait until that is so.
  virtual bool idle() = 0;
  // Runs `work` with this as the thread's context, for other libraries that call the driver.
  virtual void run_inside(const std::function<void()>& work) = 0;
  virtual void free(Residence residence, std::byte* start) = 0;
  virtual void unmap(std::byte* start) = 0;
  // False if there is no such kernel.
  virtual bool load_kernel(const Reduction& reduction) = 0;
};

// A context as the driver names it. Its number changes if the program resets it.
struct ContextName {
  void* handle = nullptr;
  std::uint64_t number = 0;
};

class Driver {
 public:
  virtual Allocation find(const void* address) noexcept = 0;
  virtual ContextName context_of(const Allocation& allocation) = 0;
  virtual ContextName context_of(Stream stream) = 0;
  // The calling thread's. Its handle is null if there is none.
  virtual ContextName current_context() noexcept = 0;
  virtual std::unique_ptr<Context> open(ContextName name) = 0;

 protected:
  ~Driver() = default;
};

// Null if the host has no such driver or, without `load`, if the program has not loaded it.
Driver* cuda_driver(bool load) noexcept;

}  // namespace tern::gpu
