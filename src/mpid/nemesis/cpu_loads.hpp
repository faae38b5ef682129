// How many of a host's ranks are on each CPU, kept up as they move, sleep and wake, so that nobody
// has to read every rank's state. All is relaxed: these are hints, and order nothing.
#pragma once

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "util/clock.hpp"

namespace tern::nemesis {

// Zeros are its initial state. Any rank writes it.
class CpuLoads {
 public:
  static constexpr int kNowhere = -1;
  static constexpr bool covers(int cpu) { return cpu >= 0 && cpu < CPU_SETSIZE; }

  // Counts a rank as awake on that CPU, and no longer where `counted`, its own word, said.
  void move(std::atomic<int>& counted, int cpu) noexcept {
    if (!covers(cpu)) cpu = kNowhere;
    if (counted.load(std::memory_order_relaxed) == cpu + 1) return;
    const int before = counted.exchange(cpu + 1, std::memory_order_relaxed) - 1;
    if (cpu != kNowhere) awake_[cpu].fetch_add(1, std::memory_order_relaxed);
    if (before != kNowhere) awake_[before].fetch_sub(1, std::memory_order_relaxed);
  }
  [[nodiscard]] int awake_on(int cpu) const noexcept {
    return awake_[cpu].load(std::memory_order_relaxed);
  }

  // Ranks that are in MPI answer a roll call on their CPU, once in each period.
  using Period = std::uint16_t;
  static Period period_at(Nanoseconds time) noexcept { return time / (20 * kMillisecond); }
  void answer(int cpu, Period period) noexcept {
    if (!covers(cpu)) return;
    RollCall seen = calls_[cpu].load(std::memory_order_relaxed);
    RollCall next{};
    do {
      next = seen.in(period);
      next.now += next.now != UINT8_MAX ? 1 : 0;
    } while (!calls_[cpu].compare_exchange_weak(seen, next, std::memory_order_relaxed));
  }
  [[nodiscard]] int lately_in_mpi_on(int cpu, Period period) const noexcept {
    const RollCall call = calls_[cpu].load(std::memory_order_relaxed).in(period);
    return std::max(call.now, call.before);
  }

 private:
  struct RollCall {
    [[nodiscard]] RollCall in(Period wanted) const noexcept {
      const Period age = wanted - period;
      if (age == 0 || age == UINT16_MAX) return *this;  // a caller's clock may be a period behind
      return {wanted, 0, age == 1 ? now : std::uint8_t{0}};
    }
    Period period;
    std::uint8_t now;
    std::uint8_t before;
  };

  std::array<std::atomic<std::int16_t>, CPU_SETSIZE> awake_;
  std::array<std::atomic<RollCall>, CPU_SETSIZE> calls_;
};
static_assert(sizeof(CpuLoads) == 6144);

}  // namespace tern::nemesis
