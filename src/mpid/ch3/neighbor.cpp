#include "mpid/ch3/neighbor.hpp"

#include <array>
#include <climits>

#include "datatype/copy_loops.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/failure.hpp"

namespace tern::ch3 {
namespace {

using Direction = nemesis::CrossMemory::Direction;

bool copy(Vc& owner, Direction direction, Aint base, Stripes stripes, std::byte* packed) noexcept {
  if (engine().tuning.cross_memory == Tuning::CrossMemory::off) return false;
  const nemesis::RankState& state = engine().segment.state(owner.host_rank);
  static std::array<iovec, IOV_MAX> runs;  // the library lock guards it
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const Stripe& stripe : stripes) {
    for (Count run = 0; run < stripe.count; ++run) {
      if (count == runs.size()) {
        if (!owner.memory.copy(state, direction, runs, packed)) return false;
        packed += std::exchange(bytes, 0);
        count = 0;
      }
      runs[count++] = {byte_at(base + stripe.offset + run * stripe.stride),
                       static_cast<std::size_t>(stripe.length)};
      bytes += stripe.length;
    }
  }
  return owner.memory.copy(state, direction, {runs.data(), count}, packed);
}

}  // namespace

bool read_stripes(Vc& owner, Aint base, Stripes stripes, std::byte* packed) noexcept {
  return copy(owner, Direction::read, base, stripes, packed);
}

bool write_stripes(Vc& owner, Aint base, Stripes stripes, const std::byte* packed) noexcept {
  return copy(owner, Direction::write, base, stripes, const_cast<std::byte*>(packed));
}

void wake(Process process) noexcept {
  Engine& all = engine();
  if (process.job != &own_job()) {
    // A link that is new, or waits to be accepted, wakes its other end by itself.
    Vc& peer = process.job->peer(process.rank);
    if (all.network.connect(peer)) peer.outlet.notify();
    return;
  }
  nemesis::Waker(all.segment, all.doorbell, all.placement.host_rank_of(process.rank)).notify();
}

void check_alive(Process process) {
  if (process.job == &own_job()) return;
  watch(process);
  const Vc& peer = process.job->peer(process.rank);
  if (peer.failed()) fail_recorded(failure_code(peer));
}

}  // namespace tern::ch3
