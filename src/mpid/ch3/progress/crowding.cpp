#include "mpid/ch3/progress/crowding.hpp"

#include <sched.h>

#include "util/cpu_limits.hpp"

namespace tern::ch3 {

void spread_out(Vci& vci) noexcept {
  // The count has one CPU for each rank, so the kernel knows better where there are more threads.
  if (vci.other_threads() != 0) return;
  const auto trade_cpus = [&] {
    const int own = vci.cpu_watch.note_cpu();
    return vci.links != nullptr ? vci.links->trade_cpus(own) : cpu_set_t{};
  };
  vci.cpu_watch.spread_out(trade_cpus(), runnable_threads);
  trade_cpus();
}

void yield(Vci& vci, Released::Waiters waiters, Nanoseconds time) noexcept {
  {
    const Released released(vci.device.locks, waiters);
    sched_yield();
  }
  if (!vci.outnumbered()) return;
  vci.cpu_watch.note_yield();
  if (vci.cpu_watch.time_to_spread(time)) spread_out(vci);
}

}  // namespace tern::ch3
