// Records of transfers and the gauges of queues, as the layers above the device see them.
#pragma once

#include "mpid/ch3/core/records.hpp"
#include "mpid/ch3/instance.hpp"

namespace tern::ch3 {

inline Tracer& tracer() noexcept { return instance.early.tracer; }
inline bool tracking() noexcept { return tracer().on(); }

// May be called before the device starts. Calls are serial from then on.
void subscribe(TransferSink& sink, TransferSink::Times times) noexcept;

// Labels the transfers that this thread starts within its scope. A Task needs one of its own.
class ActivityScope : ActivityLabel {
 public:
  explicit ActivityScope(Activity activity) noexcept : ActivityLabel(tracer(), activity) {}
};

// The process's gauges, kept as one from now on. Calls are then serial.
Gauges& process_gauges() noexcept;

// The same with no change to how calls run. Null if channels keep their own, which must be summed.
const Gauges* gauges_of_all_channels() noexcept;
Gauges sum_of_gauges() noexcept;

// As progress/pending.hpp has it, on every channel if the context is null.
Pending pending_in_shared_memory(const Context* context) noexcept;
// Whether a test or probe that found nothing would now poll a netmod.
bool netmod_is_due() noexcept;

}  // namespace tern::ch3
