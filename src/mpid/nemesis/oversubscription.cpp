#include "mpid/nemesis/oversubscription.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <climits>
#include <cmath>
#include <utility>

#include "mpid/nemesis/doorbell.hpp"
#include "util/cpu_limits.hpp"

namespace tern::nemesis {
namespace {

constexpr Nanoseconds kLately = 20 * kMillisecond;

}  // namespace

Oversubscription::Oversubscription(const Segment& segment)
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
int Oversubscription::note_cpu() const noexcept {
  const auto update = [](auto& word, auto value) {
    if (word.load(std::memory_order_relaxed) != value) word.store(value, std::memory_order_relaxed);
  };
  RankState& own = segment_.state(segment_.own_rank());
  const int cpu = sched_getcpu();
  update(own.cpu_plus_one, cpu + 1);
  update(own.noted_at, coarse_now());
  return cpu;
}

bool Oversubscription::spread_out(const cpu_set_t& others, int (*count_runnable)()) const noexcept {
  const int own = note_cpu();
  if (own < 0 || own >= CPU_SETSIZE) return true;
  // A rank that has not been in MPI lately may be computing or blocked. It counts against a move
  // to its CPU, and for a move away only if that is to a vacant one.
  std::array<std::uint16_t, CPU_SETSIZE> awake_on{};
  int active_here = 0;
  const Nanoseconds lately = coarse_now() - kLately;
  for (int rank = 0; rank < rank_count_; ++rank) {
    const RankState& state = segment_.state(rank);
    const int cpu = cpu_of(rank);
    if (rank == segment_.own_rank() || cpu < 0 || cpu >= CPU_SETSIZE ||
        state.wake.load(std::memory_order_relaxed) == WakeState::asleep) {
      continue;
    }
    ++awake_on[cpu];
    if (cpu == own && state.noted_at.load(std::memory_order_relaxed) >= lately) ++active_here;
  }
  const auto load_of = [&](int cpu) { return awake_on[cpu] + (CPU_ISSET(cpu, &others) ? 1 : 0); };
  cpu_set_t allowed;
  if (load_of(own) == 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return true;
  int best = own;
  for (int cpu = 0, left = CPU_COUNT(&allowed); left > 0; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    --left;
    if (load_of(cpu) < load_of(best)) best = cpu;
  }
  if (load_of(best) >= std::max(active_here, 1)) return true;
  // Beside a program that does not yield, each yield loses a whole time slice. The kernel knows
  // where that runs, and may have made the ranks uneven for that reason.
  const int guests = CPU_COUNT(&others);
  if (outnumbered(guests) && count_runnable() > awake() + guests) return false;
  // Said first, or a rank left behind would follow.
  segment_.state(segment_.own_rank()).cpu_plus_one.store(best + 1, std::memory_order_relaxed);
  cpu_set_t one{};
  CPU_SET(best, &one);
  if (sched_setaffinity(0, sizeof one, &one) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
  return true;
}

int CpuWatch::note_cpu() noexcept {
  const Nanoseconds time = coarse_now();
  if (std::exchange(noted_at_, time) != time || sched_getcpu() != noted_cpu_) {
    noted_cpu_ = host_.note_cpu();
  }
  return noted_cpu_;
}

void CpuWatch::note_yield() noexcept {
  constexpr unsigned kYieldsPerLook = 128;
  note_cpu();
  if (!alone_ && ++yields_ % kYieldsPerLook != 0) return;
  rusage usage{};
  alone_ = getrusage(RUSAGE_THREAD, &usage) == 0 &&
           std::exchange(switches_, usage.ru_nivcsw) == usage.ru_nivcsw;
}

}  // namespace tern::nemesis
