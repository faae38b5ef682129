#include "gpu/cases/support.hpp"

#include <cstdlib>

namespace test {

using namespace cuda;

namespace {

Stream current_stream = nullptr;
int current_device = 0;

std::size_t in_granules(std::size_t size) { return (size + kGranule - 1) / kGranule * kGranule; }

}  // namespace

Context use_gpu(int device) {
  Context context = nullptr;
  CU(cuInit(0));
  CU(cuDevicePrimaryCtxRetain(&context, device));
  CU(cuCtxSetCurrent(context));
  static std::uint64_t last_id = 0;
  std::uint64_t id = 0;
  CU(cuCtxGetId(context, &id));
  if (current_stream == nullptr || id != last_id) CU(cuStreamCreate(&current_stream, kNonBlocking));
  last_id = id;
  current_device = device;
  return context;
}

Stream own_stream() { return current_stream; }

Bytes pattern(std::size_t length, int seed) {
  Bytes bytes(length);
  for (std::size_t i = 0; i < length; ++i) bytes[i] = i * 7 + i / 251 + seed * 31;
  return bytes;
}

long driver_calls(const char* function) {
  return standin::controls() != nullptr ? standin::controls()->calls(function) : 0;
}

Memory::Memory(Kind kind, const Bytes& contents) : kind_(kind), size_(contents.size()) {
  if (kind == Kind::pageable) start_ = std::malloc(size_);
  if (kind == Kind::pinned) CU(cuMemHostAlloc(&start_, size_, 0));
  if (kind == Kind::device) CU(cuMemAlloc_v2(&start_, size_));
  if (kind == Kind::managed) CU(cuMemAllocManaged(&start_, size_, kAttachGlobal));
  if (kind == Kind::pool) CU(cuMemAllocAsync(&start_, size_, current_stream));
  if (kind == Kind::mapped) {
    const PhysicalProperties properties{.device = current_device};
    const Access access{.device = current_device};
    CU(cuMemAddressReserve(&start_, in_granules(size_), 0, nullptr, 0));
    for (std::size_t at = 0; at < size_; at += kGranule) {
      Physical physical = 0;
      CU(cuMemCreate(&physical, kGranule, &properties, 0));
      CU(cuMemMap(data() + at, kGranule, 0, physical, 0));
      CU(cuMemRelease(physical));
    }
    CU(cuMemSetAccess(start_, in_granules(size_), &access, 1));
  }
  copy(start_, contents.data());
}

Memory::~Memory() {
  if (kind_ == Kind::pageable) std::free(start_);
  if (kind_ == Kind::pinned) CU(cuMemFreeHost(start_));
  if (kind_ == Kind::device || kind_ == Kind::managed) CU(cuMemFree_v2(start_));
  if (kind_ == Kind::pool) CU(cuMemFreeAsync(start_, current_stream));
  if (kind_ != Kind::mapped) return;
  for (std::size_t at = 0; at < size_; at += kGranule) CU(cuMemUnmap(data() + at, kGranule));
  CU(cuMemAddressFree(start_, in_granules(size_)));
}

void Memory::copy(void* to, const void* from) const {
  CU(cuMemcpyAsync(to, from, size_, current_stream));
  CU(cuStreamSynchronize(current_stream));
}

HeldStream::HeldStream() : word_(Kind::pinned, Bytes(sizeof(unsigned))) {
  CU(cuStreamCreate(&stream, 0));
  CU(cuStreamWaitValue32_v2(stream, word_.data(), 1, 0));
}

HeldStream::~HeldStream() {
  let_go();
  CU(cuStreamSynchronize(stream));
  CU(cuStreamDestroy_v2(stream));
}

bool on_one_node() { return std::getenv("TERN_NOLOCAL") == nullptr; }

}  // namespace test
