#include "mpid/ch3/core/tuning.hpp"

#include <climits>

#include "mpid/nemesis/record.hpp"
#include "mpid/nemesis/segment_layout.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {

namespace {

Tuning::CrossMemory cross_memory_setting() {
  if (settings().cma == "auto") return Tuning::CrossMemory::automatic;
  return settings().cma == "on" ? Tuning::CrossMemory::on : Tuning::CrossMemory::off;
}

std::optional<Method> method_setting() {
  const std::string& name = settings().long_method;
  if (name == "auto") return std::nullopt;
  if (name == "pipeline") return Method::pipeline;
  return name == "receiver" ? Method::receiver : Method::both;
}

}  // namespace

Tuning::Tuning()
    : direct_limit(std::min<std::size_t>(
          {nemesis::kShortestFragment, static_cast<std::size_t>(settings().eager_limit),
           nemesis::ring_capacity_for(INT_MAX) / nemesis::kFragmentsPerLap})),
      eager_limit(settings().eager_limit),
      net_eager_limit(settings().net_eager_limit),
      unexpected_limit(settings().unexpected_limit),
      unexpected_limit_given(setting_is_given("unexpected_limit")),
      cross_memory(cross_memory_setting()),
      long_method(method_setting()),
      test_poll_interval(settings().test_poll_interval),
      busy_poll_interval(settings().busy_poll_interval),
      spin_time(settings().spin_time),
      sleep_timeout(settings().sleep_timeout),
      peer_timeout(settings().peer_timeout),
      deadlock_patience(settings().deadlock_patience) {}

}  // namespace tern::ch3
