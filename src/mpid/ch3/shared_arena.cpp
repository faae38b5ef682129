#include "mpid/ch3/shared_arena.hpp"

#include <sched.h>

#include "mpid/ch3/engine.hpp"

namespace tern::ch3 {

std::span<std::byte> arena_of(Process process) noexcept {
  return engine().segment.arena(engine().placement.host_rank_of(process.rank));
}

bool commit(std::span<std::byte> part) noexcept { return engine().segment.memory().commit(part); }

void notify(Vc& peer) noexcept {
  if (peer.outlet.open()) peer.outlet.notify();
}

bool shares_cpu(const Vc& peer) noexcept {
  return engine().crowd.cpu_of(peer.host_rank) == sched_getcpu();
}

std::byte* take_copy_buffer(Vc& peer) noexcept { return peer.outlet.take_copy_buffer(); }

void keep_copy_buffer(Vc& peer, std::byte* shuttle) noexcept {
  peer.outlet.copy_buffers.add(shuttle);
}

bool read_memory(Vc& owner, std::uint64_t address, std::span<std::byte> to) noexcept {
  return engine().tuning.cross_memory != Tuning::CrossMemory::off &&
         owner.memory.read(engine().segment.state(owner.host_rank), address, to);
}

}  // namespace tern::ch3
