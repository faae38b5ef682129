#include "mpid/ch3/crowding.hpp"

#include "mpid/ch3/engine.hpp"
#include "util/cpu_limits.hpp"

namespace tern::ch3 {

bool outnumbered() noexcept {
  return engine().crowd.outnumbered(engine().network.links.awake_count());
}

bool crowded() noexcept {
  Engine& all = engine();
  all.may_spin = !outnumbered() || all.cpu_watch.has_cpu_to_itself();
  return !all.may_spin;
}

void spread_out() noexcept {
  Engine& all = engine();
  all.cpu_watch.spread_out(all.network.links.trade_cpus(all.cpu_watch.note_cpu()),
                           runnable_threads);
  all.network.links.trade_cpus(all.cpu_watch.note_cpu());
}

void after_yield(Nanoseconds time) noexcept {
  if (!outnumbered()) return;
  engine().cpu_watch.note_yield();
  if (engine().cpu_watch.time_to_spread(time)) spread_out();
}

}  // namespace tern::ch3
