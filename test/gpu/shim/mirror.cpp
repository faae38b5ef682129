#include "gpu/shim/mirror.hpp"

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>
#include <string_view>

#include "gpu/cuda_driver.hpp"

#define CU(call) insist(cuda::call == cuda::kSuccess, #call, "failed")

namespace shim {

namespace {

constexpr MPI_Count kLongest = 64 << 20;
constexpr std::size_t kAlignment = 256;  // up to which a copy is aligned as its original is

// Never destroyed: the library may use a freed request's mirror until the end.
struct Device {
  cuda::Context context = nullptr;
  cuda::Stream stream = nullptr;
  std::atomic<long> mirrors = 0;
  std::mutex lock;  // of the rest
  std::vector<Kind> kinds;
  std::minstd_rand random;
  std::map<std::pair<Kind, std::size_t>, std::vector<char*>> spare_blocks;
}* device = nullptr;

void insist(bool holds, const char* subject, const char* complaint) {
  if (holds) return;
  std::fprintf(stderr, "GPU shim: %s %s\n", subject, complaint);
  std::_Exit(1);
}

std::vector<Kind> kinds_named(std::string_view name) {
  using enum Kind;
  if (name == "device") return {kDevice};
  if (name == "managed") return {kManaged};
  if (name == "pinned") return {kPinned};
  if (name == "pool") return {kPool};
  insist(name == "mixed", "TEST_GPU_MEMORY", "must be device, managed, pinned, pool or mixed");
  return {kDevice, kDevice, kDevice, kHost, kHost, kManaged, kPinned, kPool};
}

// The shim's own use of the driver, which is complete at the end of the scope.
struct Transfers {
  Transfers() { CU(cuCtxPushCurrent_v2(device->context)); }
  Transfers(const Transfers&) = delete;
  ~Transfers() {
    CU(cuStreamSynchronize(device->stream));
    CU(cuCtxPopCurrent_v2(nullptr));
  }
  void copy(char* to, const char* from, MPI_Count bytes) const {
    CU(cuMemcpyAsync(to, from, bytes, device->stream));
  }
};

// Blocks are never freed, since a free waits for the whole device.
char* take_block(Kind kind, std::size_t size) {
  const std::lock_guard guard(device->lock);
  void* block = nullptr;
  if (auto& spare = device->spare_blocks[{kind, size}]; !spare.empty()) {
    block = spare.back();
    spare.pop_back();
    return static_cast<char*>(block);
  }
  const Transfers scope;
  if (kind == Kind::kDevice) CU(cuMemAlloc_v2(&block, size));
  if (kind == Kind::kManaged) CU(cuMemAllocManaged(&block, size, cuda::kAttachGlobal));
  if (kind == Kind::kPinned) CU(cuMemHostAlloc(&block, size, 0));
  if (kind == Kind::kPool) CU(cuMemAllocAsync(&block, size, device->stream));
  return static_cast<char*>(block);
}

// Updates `known`, and calls `changed(offset, length)` for each run that differed.
template <class Changed>
void take_changes(char* known, const char* now, MPI_Count size, Changed changed) {
  if (std::memcmp(known, now, size) == 0) return;
  for (MPI_Count at = 0; at < size; ++at) {
    const MPI_Count first = at;
    for (; at < size && known[at] != now[at]; ++at) known[at] = now[at];
    if (at != first) changed(first, at - first);
  }
}

void* current_context() {
  cuda::Context context = nullptr;
  if (device != nullptr) CU(cuCtxGetCurrent(&context));
  return context;
}

}  // namespace

// Two ranks share each device. Only even ranks keep a context current, and only on this thread.
void start_mirroring() {
  const char* setting = std::getenv("TEST_GPU_MEMORY");
  int rank = 0;
  int devices = 0;
  int own = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  device = new Device;
  device->kinds = kinds_named(setting != nullptr ? setting : "device");
  device->random.seed(rank + 1);
  CU(cuInit(0));
  CU(cuDeviceGetCount(&devices));
  CU(cuDeviceGet(&own, rank / 2 % devices));
  CU(cuDevicePrimaryCtxRetain(&device->context, own));
  CU(cuCtxPushCurrent_v2(device->context));
  CU(cuStreamCreate(&device->stream, cuda::kNonBlocking));
  if (rank % 2 != 0) CU(cuCtxPopCurrent_v2(nullptr));
}

void check_that_the_job_mirrored() {
  long mirrors = device->mirrors;
  PMPI_Allreduce(MPI_IN_PLACE, &mirrors, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  insist(mirrors != 0, "the job", "mirrored no buffer");
}

ContextWatch::ContextWatch(const char* function)
    : function_(function), context_(current_context()) {}

ContextWatch::~ContextWatch() {
  insist(current_context() == context_, function_, "changed the thread's current context");
}

std::unique_ptr<Mirror> Mirror::of(char* buffer, Span span, bool writable) {
  if (device == nullptr || span.size() > kLongest) return nullptr;
  std::unique_lock guard(device->lock);
  const Kind kind = device->kinds[device->random() / 256 % device->kinds.size()];
  guard.unlock();
  return kind == Kind::kHost ? nullptr : std::make_unique<Mirror>(kind, buffer, span, writable);
}

Mirror::Mirror(Kind kind, char* buffer, Span span, bool writable)
    : kind_(kind),
      original_(buffer),
      span_(span),
      writable_(writable),
      block_size_(std::bit_ceil(span.size() + kAlignment)),
      block_(take_block(kind, block_size_)),
      copy_(block_ + reinterpret_cast<std::uintptr_t>(buffer + span.begin) % kAlignment -
            span.begin),
      agreed_(span.size()) {
  ++device->mirrors;
  upload(span);
}

Mirror::~Mirror() {
  const std::lock_guard guard(device->lock);
  device->spare_blocks[{kind_, block_size_}].push_back(block_);
}

void Mirror::upload(Span part) {
  const std::lock_guard guard(lock_);
  char* agreed = &agreed_[part.begin - span_.begin];
  std::memcpy(agreed, original_ + part.begin, part.size());
  Transfers().copy(copy_ + part.begin, agreed, part.size());
}

void Mirror::upload_changes() {
  const std::lock_guard guard(lock_);
  const Transfers transfers;
  take_changes(agreed_.data(), original_ + span_.begin, span_.size(),
               [&](MPI_Count at, MPI_Count length) {
                 transfers.copy(copy_ + span_.begin + at, &agreed_[at], length);
               });
}

void Mirror::download_changes(Span part) {
  const std::lock_guard guard(lock_);
  const auto now = std::make_unique_for_overwrite<char[]>(part.size());
  Transfers().copy(now.get(), copy_ + part.begin, part.size());
  take_changes(&agreed_[part.begin - span_.begin], now.get(), part.size(),
               [&](MPI_Count at, MPI_Count length) {
                 insist(writable_, "the library", "wrote into a buffer that is only to be read");
                 std::memcpy(original_ + part.begin + at, &now[at], length);
               });
}

}  // namespace shim
