// What waits outside the match queues: counted without being touched.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// The messages in a channel's rings and queue, for one context or, if that is null, for all. For
// all, `bytes` includes the rest of the device's packets. A second call looks only at what has come
// since the first, unless progress was made between them.
Pending pending_in_shared_memory(Vci& vci, const Context* context) noexcept;

// Whether a test or probe that found nothing would now poll a netmod.
bool netmod_is_due(Vci& vci) noexcept;

}  // namespace tern::ch3
