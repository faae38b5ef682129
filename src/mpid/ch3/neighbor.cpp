#include "mpid/ch3/neighbor.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <climits>

#include "datatype/copy_loops.hpp"
#include "mpid/ch3/instance.hpp"
#include "mpid/ch3/process.hpp"

namespace tern::ch3 {

namespace {

using Direction = nemesis::CrossMemory::Direction;

bool copy_runs(Vc& owner, Direction direction, std::span<iovec> runs, std::byte* packed) noexcept {
  return device().tuning.cross_memory != Tuning::CrossMemory::off &&
         owner.memory.copy(device().segment.state(owner.host_rank), direction, runs, packed);
}

bool copy_stripes(Vc& owner, Direction direction, Aint base, Stripes stripes,
                  std::byte* packed) noexcept {
  // Each run costs the kernel far more than a call does, and threads may have small stacks.
  std::array<iovec, IOV_MAX / 4> runs;
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const Stripe& stripe : stripes) {
    for (Count run = 0; run < stripe.count; ++run) {
      if (count == runs.size()) {
        if (!copy_runs(owner, direction, runs, packed)) return false;
        packed += std::exchange(bytes, 0);
        count = 0;
      }
      runs[count++] = {byte_at(base + stripe.offset + run * stripe.stride),
                       static_cast<std::size_t>(stripe.length)};
      bytes += stripe.length;
    }
  }
  return copy_runs(owner, direction, {runs.data(), count}, packed);
}

// Whether the kernel copies its gaps sooner than it would find each run. Such a gap is shorter than
// a page, and so is mapped.
bool is_dense(const Stripe& stripe) noexcept {
  constexpr Count kFewestRuns = 8;
  constexpr Aint kLongestStride = 2048;
  return stripe.count >= kFewestRuns && stripe.stride > 0 &&
         std::max(stripe.stride, stripe.length) <= kLongestStride;
}

// Only for reading: the gaps are not this operation's to write.
bool read_with_gaps(Vc& owner, Aint base, Stripe stripe, std::byte* packed) noexcept {
  constexpr Count kLongestSpan = 60 << 10;
  const std::unique_ptr<std::byte[]> span(new (std::nothrow) std::byte[kLongestSpan]);
  if (!span) return copy_stripes(owner, Direction::read, base, {&stripe, 1}, packed);
  while (stripe.count != 0) {
    const Count runs = std::min(stripe.count, (kLongestSpan - stripe.length) / stripe.stride + 1);
    const std::size_t length = (runs - 1) * stripe.stride + stripe.length;
    if (!read_memory(owner, base + stripe.offset, {span.get(), length})) return false;
    copy_strided(packed, stripe.length, span.get(), stripe.stride, stripe.length, runs);
    packed += runs * stripe.length;
    stripe.offset += runs * stripe.stride;
    stripe.count -= runs;
  }
  return true;
}

}  // namespace

std::span<std::byte> arena_of(Process process) noexcept {
  return device().segment.arena(device().placement.host_rank_of(process.rank));
}

bool commit(std::span<std::byte> part) noexcept { return device().segment.memory().commit(part); }

void wake(Process process) noexcept {
  AssembledDevice& all = device();
  if (process.job->is_own()) {
    nemesis::Waker(all.segment, all.doorbell, all.placement.host_rank_of(process.rank)).notify();
    return;
  }
  // A link that is new, or waits to be accepted, wakes its other end by itself.
  Vc& vc = all.first.vc_of(process);
  if (all.connect(vc)) vc.shm_sender.notify();
}

std::byte* copy_buffer_origin(const Vc& vc) noexcept { return vc.vci.memory.base(); }

bool shares_cpu(const Vc& vc) noexcept {
  return device().oversubscription.cpu_of(vc.host_rank) == sched_getcpu();
}

void check_alive(Process process) {
  if (process.job->is_own()) return;
  watch(process);
  const Vc& vc = device().first.vc_of(process);
  if (vc.failed()) fail_recorded(failure_code(vc));
}

bool read_memory(Vc& owner, std::uint64_t address, std::span<std::byte> to) noexcept {
  iovec run{reinterpret_cast<void*>(address), to.size()};
  return copy_runs(owner, Direction::read, {&run, 1}, to.data());
}

bool read_stripes(Vc& owner, Aint base, Stripes stripes, std::byte* packed) noexcept {
  while (!stripes.empty()) {
    const std::size_t sparse = std::ranges::find_if(stripes, is_dense) - stripes.begin();
    const Stripes part = stripes.first(std::max<std::size_t>(sparse, 1));
    const bool read = sparse != 0 ? copy_stripes(owner, Direction::read, base, part, packed)
                                  : read_with_gaps(owner, base, part[0], packed);
    if (!read) return false;
    for (const Stripe& stripe : part) packed += stripe.length * stripe.count;
    stripes = stripes.subspan(part.size());
  }
  return true;
}

bool write_stripes(Vc& owner, Aint base, Stripes stripes, const std::byte* packed) noexcept {
  return copy_stripes(owner, Direction::write, base, stripes, const_cast<std::byte*>(packed));
}

}  // namespace tern::ch3
