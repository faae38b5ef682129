// A segment's collective for a member whose buffers are on a GPU. Short ones are staged. With long
// ones it declines the segment, which every member sees in the first round, and all go by messages.
#pragma once

#include "coll/core/call.hpp"
#include "coll/shared/segment.hpp"

namespace tern::coll::shared {

// Gives an error code, unless it is_declined or kPaused.
[[gnu::noinline]] int run_near_gpu(CollectiveSegment& segment, const Call& call);

}  // namespace tern::coll::shared
