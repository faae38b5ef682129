#include "mpid/nemesis/crowd.hpp"

#include <sched.h>

#include <climits>
#include <cmath>

#include "mpid/nemesis/doorbell.hpp"
#include "util/cpu_limits.hpp"

namespace tern::nemesis {

Crowd::Crowd(const Segment& segment)
    : segment_(segment),
      host_(segment.host()),
      rank_count_(segment.rank_count()),
      quota_(static_cast<int>(std::ceil(cpu_quota().value_or(INT_MAX)))) {
  std::array<std::uint64_t, std::tuple_size_v<decltype(host_.cpu_set)>> own{};
  if (sched_getaffinity(0, sizeof own, reinterpret_cast<cpu_set_t*>(own.data())) != 0) {
    own.fill(~std::uint64_t{0});  // more CPUs than the set holds
  }
  // Sequentially consistent, so the last rank to add its CPUs counts them all.
  for (std::size_t word = 0; word < own.size(); ++word) {
    if (own[word] != 0) host_.cpu_set[word] |= own[word];
  }
  int count = 0;
  for (const auto& word : host_.cpu_set) count += std::popcount(word.load());
  int known = host_.cpu_count;
  while (known < count && !host_.cpu_count.compare_exchange_weak(known, count)) {
  }
}

// Relaxed here and below: these are hints, and order nothing.
int Crowd::note_cpu() noexcept {
  std::atomic<int>& noted = segment_.state(segment_.own_rank()).cpu_plus_one;
  const int cpu = sched_getcpu();
  if (noted.load(std::memory_order_relaxed) != cpu + 1)
    noted.store(cpu + 1, std::memory_order_relaxed);
  return cpu;
}

void Crowd::step_aside(cpu_set_t others) noexcept {
  const int cpu = note_cpu();
  for (int rank = 0; rank < rank_count_; ++rank) {
    const RankState& state = segment_.state(rank);
    if (rank != segment_.own_rank() &&
        state.wake.load(std::memory_order_relaxed) != WakeState::asleep) {
      CPU_SET(state.cpu_plus_one.load(std::memory_order_relaxed) - 1, &others);  // ignores -1
    }
  }
  cpu_set_t allowed;
  if (!CPU_ISSET(cpu, &others) || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  for (int vacant = 0; vacant < CPU_SETSIZE; ++vacant) {
    if (!CPU_ISSET(vacant, &allowed) || CPU_ISSET(vacant, &others)) continue;
    // Said first, or the rank left behind would follow.
    segment_.state(segment_.own_rank()).cpu_plus_one.store(vacant + 1, std::memory_order_relaxed);
    cpu_set_t one{};
    CPU_SET(vacant, &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
    return;
  }
}

}  // namespace tern::nemesis
