#include "coll/shared/gpu.hpp"

#include "coll/shared/dispatch.hpp"
#include "coll/shared/exchange.hpp"
#include "datatype/cursor.hpp"
#include "datatype/gpu_buffer.hpp"
#include "datatype/host_image.hpp"
#include "gpu/gpu.hpp"

namespace tern::coll::shared {
namespace {

constexpr std::size_t kLongestStaged = 256 << 10;

// 0 for any other memory.
std::uint64_t gpu_holding(const gpu::Allocation& allocation) noexcept try {
  return is_on_gpu(allocation.residence) ? gpu::Gpu::of(allocation).id : 0;
} catch (const std::exception&) {
  return 0;  // the messages will report it
}

int decline(CollectiveSegment& segment, const Call& call, std::size_t bytes, std::uint64_t gpu) {
  const Kind kind = call.kind;
  const Signature ours = sign(kind, bytes, kind == Kind::reduce ? call.root : 0) | kDeclines;
  const Round first = segment.round();
  int error = MPI_SUCCESS;
  if (kind == Kind::bcast) {
    segment.claim(first, 0);
    segment.post(first, ours);
  } else {
    error = compare_signatures(segment, ours,
                               [&](std::byte* payload) { std::memcpy(payload, &gpu, sizeof gpu); });
    if (error == kPaused) return kPaused;
  }
  bool one_gpu = kind == Kind::allreduce && error == MPI_SUCCESS && gpu != 0;
  for (int member = 0; one_gpu && member < segment.size(); ++member) {
    one_gpu = std::memcmp(segment.payload(member, first, sizeof gpu), &gpu, sizeof gpu) == 0;
  }
  pass_after_mismatch(segment, kind);
  if (error != MPI_SUCCESS) return error;
  return one_gpu ? kDeclinedOnOneGpu : kDeclined;
}

// A side of a call in host memory: packed, unless it is reduced.
class StagedSide {
 public:
  StagedSide(const Call& call, const Buffer& block, const gpu::Allocation& allocation, int blocks)
      : whole_(block.base, block.count * blocks, *block.type),
        allocation_(allocation),
        block_(call.op != nullptr ? block : Buffer::of_bytes(nullptr, block.bytes())),
        image_(block_.count * blocks, *block_.type) {
    block_.base = image_.buffer().base;
  }

  [[nodiscard]] const Buffer& block() const noexcept { return block_; }
  void fetch() const { copy_between(whole_, allocation_, image_.buffer(), {}, whole_.bytes()); }
  void deliver() const { copy_between(image_.buffer(), {}, whole_, allocation_, whole_.bytes()); }

 private:
  Buffer whole_;
  gpu::Allocation allocation_;
  Buffer block_;
  HostImage image_;
};

struct StagedCall final : CollectiveSegment::Staging {
  explicit StagedCall(const Call& call) noexcept : call(call) {}

  Call call;
  std::optional<StagedSide> send;
  std::optional<StagedSide> receive;
  int failure = MPI_SUCCESS;
};

int run_staged(CollectiveSegment& segment) {
  std::unique_ptr<CollectiveSegment::Staging> kept = std::move(segment.staging);
  const auto& staged = static_cast<const StagedCall&>(*kept);
  const int error = dispatch(segment, staged.call);
  if (error == kPaused) {
    segment.staging = std::move(kept);
    return kPaused;
  }
  if (staged.failure != MPI_SUCCESS) return staged.failure;
  const bool only_sends = staged.call.kind == Kind::bcast && segment.rank() == staged.call.root;
  if (error != MPI_SUCCESS || !staged.receive || only_sends) return error;
  return error_of([&] { staged.receive->deliver(); });
}

}  // namespace

int run_near_gpu(CollectiveSegment& segment, const Call& call) {
  if (segment.staging) return run_staged(segment);
  const bool broadcasts = call.kind == Kind::bcast;
  const bool is_root = segment.rank() == call.root;
  const bool receives = call.kind != Kind::reduce || is_root;
  const gpu::Allocation source = allocation_of(call.send);
  const gpu::Allocation target = receives ? allocation_of(call.receive) : gpu::Allocation{};
  const bool from_gpu = is_on_gpu(source.residence);
  const bool to_gpu = is_on_gpu(target.residence);
  if (!from_gpu && !to_gpu) return dispatch(segment, call);
  const std::size_t bytes = broadcasts ? call.receive.bytes()
                            : call.op != nullptr
                                ? call.send.bytes()
                                : std::min(call.send.bytes(), call.receive.bytes());
  if (broadcasts && !is_root) {
    const Signature theirs = segment.await(call.root, segment.round());
    if (theirs == kNoPost) return kPaused;
    if ((theirs & kDeclines) != 0) return dispatch(segment, call);
  } else if (bytes > kLongestStaged) {
    return decline(segment, call, bytes, gpu_holding(source));
  }

  auto kept = std::make_unique<StagedCall>(call);
  Call& staged = kept->call;
  std::optional<StagedSide>& send = kept->send;
  std::optional<StagedSide>& receive = kept->receive;
  if (to_gpu) {
    const bool one_block = broadcasts || call.op != nullptr;
    staged.receive =
        receive.emplace(call, call.receive, target, one_block ? 1 : segment.size()).block();
  }
  if (from_gpu) {
    const int blocks = call.kind == Kind::alltoall ? segment.size() : 1;
    staged.send = send.emplace(call, call.send, source, blocks).block();
  }
  const int failure = error_of([&] {
    if (send) send->fetch();
    const bool overwrites = broadcasts ? !is_root : !call.in_place && bytes == call.receive.bytes();
    if (receive && !overwrites && call.op == nullptr) receive->fetch();
  });
  if (failure != MPI_SUCCESS && post_failure(segment, call, failure)) return failure;
  kept->failure = failure;
  segment.staging = std::move(kept);
  return run_staged(segment);
}

}  // namespace tern::coll::shared
