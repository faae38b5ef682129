// The driver interface, on CUDA's. Tern never initialises CUDA: that is the program's choice.

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <map>

#include "gpu/cuda_api.hpp"
#include "gpu/cuda_kernels.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"

namespace tern::gpu::cuda {
namespace {

Api api;

void demand(Result result, const char* action) {
  if (result == kSuccess) return;
  const char* text = nullptr;
  api.error_text(result, &text);
  const bool bad_range = result == kInvalidValue;
  fail(bad_range ? MPI_ERR_BUFFER : MPI_ERR_OTHER, "CUDA cannot {}: {} (error {}); {}", action,
       text != nullptr ? text : "no reason is known", static_cast<int>(result),
       bad_range ? "check that the count and datatype stay within the buffer's allocation"
                 : "check the program's earlier kernels and CUDA calls");
}

// Makes a context current for a scope.
class Entered {
 public:
  explicit Entered(void* context) { demand(api.push(context), "enter the buffer's context"); }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    void* left = nullptr;
    api.pop(&left);
  }
};

Result copy_whole(Stream stream, const Box& box) {
  const Box::Side& from = box.from;
  const Box::Side& to = box.to;
  if (box.rows * box.slices == 1) return api.copy(to.start, from.start, box.width, stream);
  const auto regular = [&](const Box::Side& side) {
    return side.row_pitch >= std::ptrdiff_t(box.width) &&
           (box.slices == 1 || (side.slice_pitch >= side.row_pitch * std::ptrdiff_t(box.rows) &&
                                side.slice_pitch % side.row_pitch == 0));
  };
  if (!regular(from) || !regular(to)) return kInvalidValue;
  if (box.slices == 1) {
    const auto flat = [](const Box::Side& side) {
      return Side2d{.address = side.start, .pitch = std::size_t(side.row_pitch)};
    };
    const Copy2d copy{flat(from), flat(to), box.width, box.rows};
    return api.copy_2d(&copy, stream);
  }
  const auto solid = [](const Box::Side& side) {
    return Side3d{.address = side.start,
                  .pitch = std::size_t(side.row_pitch),
                  .rows_apart = std::size_t(side.slice_pitch / side.row_pitch)};
  };
  const Copy3d copy{solid(from), solid(to), box.width, box.rows, box.slices};
  return api.copy_3d(&copy, stream);
}

// The driver refuses a box that goes backwards, has too long a pitch or spans allocations. Such a
// one goes by its slices, and those by their rows.
void copy_box(Stream stream, const Box& box) {
  const Result result = copy_whole(stream, box);
  if (result != kInvalidValue || box.rows * box.slices == 1) return demand(result, "copy a buffer");
  box.for_each_part([&](const Box& part) { copy_box(stream, part); });
}

template <class Word>
bool is_word(const std::byte* address, std::size_t length) noexcept {
  return length == sizeof(Word) && reinterpret_cast<std::uintptr_t>(address) % sizeof(Word) == 0;
}

class CudaContext final : public Context {
 public:
  explicit CudaContext(void* handle) noexcept : handle_(handle) {}

  std::uint64_t gpu_id() override {
    const Entered entered(handle_);
    int device = 0;
    std::uint64_t halves[2] = {};
    demand(api.current_device(&device), "name the device");
    demand(api.uuid(halves, device), "name the device");
    return (halves[0] * 31 + halves[1]) * 2 + 1;
  }

  Stream make_stream() override {
    const Entered entered(handle_);
    int least = 0;
    int greatest = 0;
    Stream stream = nullptr;
    demand(api.priorities(&least, &greatest), "make a stream");
    demand(api.make_stream(&stream, kNonblockingStream, greatest), "make a stream");
    return stream;
  }

  void copy(Stream stream, const Box& box) override {
    const Entered entered(handle_);
    copy_box(stream, box);
  }

  // The driver gives a short copy to the compute engine, which takes 140 us to change from one
  // process to another. A stored word needs no engine, and a copy of two rows takes a copy engine.
  void upload(Stream stream, std::byte* to, std::byte* from, std::size_t length) override {
    constexpr std::size_t kLongestComputed = 24 << 10;
    const Entered entered(handle_);
    if (is_word<std::uint64_t>(to, length) || is_word<std::uint32_t>(to, length)) {
      std::uint64_t word = 0;
      std::memcpy(&word, from, length);
      const Result result = (length == sizeof word ? api.store_64(stream, to, word, 0)
                                                   : api.store_32(stream, to, word, 0));
      // Memory from a pool takes no stored word.
      if (result != kInvalidValue) return demand(result, "copy a buffer");
    }
    if (length == 1 || length > kLongestComputed) return copy_box(stream, {{to}, {from}, length});
    const auto half = static_cast<std::ptrdiff_t>(length / 2);
    copy_box(stream, {{to, half}, {from, half}, length / 2, 2});
    if (length % 2 != 0) copy_box(stream, {{to + length - 2, 1}, {from + length - 2, 1}, 1, 2});
  }

  void reduce(Stream stream, const Reduction& reduction, const void* a, const void* b, void* out,
              std::size_t count) override {
    constexpr std::size_t kThreads = 256;
    constexpr std::size_t kMostBlocks = 8192;
    const Entered entered(handle_);
    void* arguments[] = {&a, &b, &out, &count};
    const std::size_t blocks = std::min(kMostBlocks, (count + kThreads - 1) / kThreads);
    demand(api.launch(kernels_.at(reduction), blocks, 1, 1, kThreads, 1, 1, 0, stream, arguments,
                      nullptr),
           "run a reduction");
  }

  void store(Stream stream, std::uint32_t* word, std::uint32_t value) override {
    const Entered entered(handle_);
    demand(api.store_32(stream, word, value, 0), "add to a stream");
  }

  void await(Stream stream, std::uint32_t* word, std::uint32_t value) override {
    const Entered entered(handle_);
    demand(api.await_32(stream, word, value, 0), "add to a stream");
  }

  bool captures(Stream stream) override {
    const Entered entered(handle_);
    int status = 0;
    demand(api.capturing(stream, &status), "use the stream");
    return status != 0;
  }

  void check(Stream stream) override {
    const Entered entered(handle_);
    const Result result = api.query_stream(stream);
    if (result != kNotReady) demand(result, "finish a copy");
  }

  std::byte* allocate(Residence residence, std::size_t size) override {
    const Entered entered(handle_);
    std::byte* start = nullptr;
    const Result result = residence == Residence::pinned
                              ? api.allocate_pinned(&start, size, kPortableAndMapped)
                              : api.allocate(&start, size);
    if (result == kOutOfMemory) return nullptr;
    demand(result, "allocate a staging buffer");
    return start;
  }

  bool export_memory(std::byte* start, IpcHandle& handle) override {
    const Entered entered(handle_);
    return api.get_handle(&handle, start) == kSuccess;
  }

  std::byte* map(const IpcHandle& handle) override {
    const Entered entered(handle_);
    std::byte* start = nullptr;
    return api.open_handle(&start, handle, kLazyPeerAccess) == kSuccess ? start : nullptr;
  }

  void run_inside(const std::function<void()>& work) override {
    const Entered entered(handle_);
    work();
  }

  bool idle() override {
    // Even with nothing before it, an event may need the GPU's turn.
    constexpr Nanoseconds kLongestTurn = 500 * kMicrosecond;
    const Entered entered(handle_);
    // An older driver tells only of the default stream, and those that it waits for.
    if (api.record_context == nullptr) return api.query_stream(nullptr) == kSuccess;
    if (event_ == nullptr) demand(api.make_event(&event_, kUntimedEvent), "make an event");
    if (api.record_context(handle_, event_) != kSuccess) return false;
    for (const Nanoseconds end = now() + kLongestTurn; now() < end;) {
      if (api.query_event(event_) != kNotReady) break;
    }
    return api.query_event(event_) == kSuccess;
  }

  void free(Residence residence, std::byte* start) override {
    const Entered entered(handle_);
    demand((residence == Residence::pinned ? api.free_pinned : api.free)(start), "free a buffer");
  }

  void unmap(std::byte* start) override {
    const Entered entered(handle_);
    api.close_handle(start);  // its owner may have exited
  }

  bool load_kernel(const Reduction& reduction) override {
    const std::optional<KernelText> text = kernel_for(reduction);
    const Entered entered(handle_);
    void* module = nullptr;
    return text && api.load_module(&module, text->ptx.c_str()) == kSuccess &&
           api.find_kernel(&kernels_[reduction], module, text->name.c_str()) == kSuccess;
  }

 private:
  void* handle_;
  void* event_ = nullptr;
  std::map<Reduction, void*> kernels_;
};

class CudaDriver final : public Driver {
 public:
  Allocation find(const void* address) noexcept override {
    static constexpr Attribute kAsked[] = {kMemoryType, kIsManaged, kIsIpcCapable, kDeviceOrdinal,
                                           kContext,    kBufferId,  kRangeStart,   kRangeSize};
    Allocation found;
    unsigned type = 0;
    unsigned managed = 0;
    unsigned exportable = 0;
    void* const answers[] = {&type,          &managed,  &exportable,  &found.device,
                             &found.context, &found.id, &found.start, &found.size};
    // It fails until the program has initialised CUDA.
    if (api.attributes(std::size(kAsked), kAsked, answers, address) != kSuccess) return {};
    if (type == kHostMemory) found.residence = Residence::pinned;
    if (type == kDeviceMemory) found.residence = Residence::device;
    if (managed != 0) found.residence = Residence::managed;
    found.exportable = exportable != 0;
    return found;
  }

  ContextName context_of(const Allocation& allocation) override {
    if (allocation.context != nullptr) return named(allocation.context);
    void*& primary = primaries_[allocation.device];
    ContextName name{primary};
    // A reset leaves it without a number until it is retained again.
    if (primary != nullptr && api.context_id(primary, &name.number) == kSuccess) return name;
    int device = 0;
    demand(api.device(&device, allocation.device), "find the buffer's device");
    demand(api.retain_primary(&primary, device), "find the buffer's context");
    return named(primary);
  }

  ContextName context_of(Stream stream) override {
    void* context = nullptr;
    demand(api.stream_context(stream, &context), "find the stream's context");
    return named(context);
  }

  ContextName current_context() noexcept override {
    ContextName name;
    const bool found = api.current(&name.handle) == kSuccess && name.handle != nullptr &&
                       api.context_id(name.handle, &name.number) == kSuccess;
    return found ? name : ContextName{};
  }

  std::unique_ptr<Context> open(ContextName name) override {
    return std::make_unique<CudaContext>(name.handle);
  }

 private:
  static ContextName named(void* context) {
    ContextName name{context};
    demand(api.context_id(context, &name.number), "use the buffer's context");
    return name;
  }

  std::map<int, void*> primaries_;
};

// Even with RTLD_NOLOAD, dlopen would look for the file in every folder of the search path.
bool is_loaded() noexcept {
  const auto is_driver = [](dl_phdr_info* library, std::size_t /*size*/, void* /*unused*/) {
    return std::strstr(library->dlpi_name, "libcuda.so") != nullptr ? 1 : 0;
  };
  return dl_iterate_phdr(is_driver, nullptr) != 0;
}

template <class Function>
bool find_symbol(void* library, const char* symbol, Function*& function) noexcept {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  return function != nullptr;
}

}  // namespace
}  // namespace tern::gpu::cuda

tern::gpu::Driver* tern::gpu::cuda_driver(bool load) noexcept {
  using namespace cuda;
  static bool too_old = false;
  if (!load && !is_loaded()) return nullptr;
  void* const library = dlopen("libcuda.so.1", RTLD_LAZY | (load ? 0 : RTLD_NOLOAD));
  if (library == nullptr || too_old) return nullptr;
#define TERN_FIND(name, symbol, ...) too_old |= !find_symbol(library, #symbol, api.name);
  TERN_CUDA_FUNCTIONS(TERN_FIND)
#undef TERN_FIND
  find_symbol(library, "cuCtxRecordEvent", api.record_context);
  if (!too_old) return new (std::nothrow) CudaDriver;
  warn("this host's CUDA driver is older than 12.0, so buffers must be in host memory");
  return nullptr;
}
