#include "mpid/nemesis/oversubscription.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <climits>
#include <cmath>
#include <utility>

#include "mpid/nemesis/doorbell.hpp"
#include "util/cpu_limits.hpp"

namespace tern::nemesis {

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
void Oversubscription::settle_on(int cpu) const noexcept {
  RankState& own = segment_.state(segment_.own_rank());
  const CpuLoads::Period period = CpuLoads::period_at(coarse_now());
  if (cpu_of(segment_.own_rank()) != cpu ||
      own.answered_in.load(std::memory_order_relaxed) != period) {
    own.cpu_plus_one.store(cpu + 1, std::memory_order_relaxed);
    own.answered_in.store(period, std::memory_order_relaxed);
    host_.cpu_loads.answer(cpu, period);
  }
  // A rank makes a last pass after it has said that it sleeps.
  if (own.wake.load(std::memory_order_relaxed) != WakeState::asleep) {
    host_.cpu_loads.move(own.counted_on, cpu);
  }
}

int Oversubscription::note_cpu() const noexcept {
  const int cpu = sched_getcpu();
  settle_on(cpu);
  return cpu;
}

bool Oversubscription::spread_out(const cpu_set_t& others, int (*count_runnable)()) const noexcept {
  const int own = note_cpu();
  if (!CpuLoads::covers(own)) return true;
  const CpuLoads& loads = host_.cpu_loads;
  const auto ranks_on = [&](int cpu) {
    return std::max(loads.awake_on(cpu) - (cpu == own ? 1 : 0), 0);
  };
  const auto load_of = [&](int cpu) { return ranks_on(cpu) + (CPU_ISSET(cpu, &others) ? 1 : 0); };
  cpu_set_t allowed;
  if (load_of(own) == 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return true;
  int best = own;
  for (int cpu = 0, left = CPU_COUNT(&allowed); left > 0; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    --left;
    if (load_of(cpu) < load_of(best)) best = cpu;
  }
  // A rank that has not been in MPI lately may be computing or blocked. It counts against a move
  // to its CPU, and for a move away only if that is to a vacant one.
  const int active_here =
      std::min(ranks_on(own), loads.lately_in_mpi_on(own, CpuLoads::period_at(coarse_now())) - 1);
  if (load_of(best) >= std::max(active_here, 1)) return true;
  // Beside a program that does not yield, each yield loses a whole time slice. The kernel knows
  // where that runs, and may have made the ranks uneven for that reason.
  const int guests = CPU_COUNT(&others);
  if (outnumbered(guests) && count_runnable() > awake() + guests) return false;
  // Said first, or a rank left behind would follow.
  settle_on(best);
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
