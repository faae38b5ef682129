#include "mpid/ch3/tracking.hpp"

#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress/pending.hpp"

namespace tern::ch3 {

void subscribe(TransferSink& sink, TransferSink::Times times) noexcept {
  serialize_calls();
  tracer().subscribe(sink, times);
}

Gauges& process_gauges() noexcept {
  serialize_calls();
  return tracer().gauges;
}

const Gauges* gauges_of_all_channels() noexcept {
  return !device().locks.several_open() || device().locks.serial() ? &tracer().gauges : nullptr;
}

Gauges sum_of_gauges() noexcept {
  Gauges sum;
  device().for_each_vci([&](const Vci& vci) { sum.add(*vci.gauges); });
  return sum;
}

Pending pending_in_shared_memory(const Context* context) noexcept {
  if (context != nullptr) return pending_in_shared_memory(context->vci(), context);
  Pending all;
  device().for_each_vci([&](Vci& vci) { all += pending_in_shared_memory(vci, nullptr); });
  return all;
}

bool netmod_is_due() noexcept { return netmod_is_due(device().first); }

}  // namespace tern::ch3
