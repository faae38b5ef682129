// Barrier, broadcast, allgather and all-to-all in shared memory.
#pragma once

#include "coll/core/call.hpp"
#include "coll/shared/segment.hpp"

namespace tern::coll::shared {

// Each gives an error code, or kPaused.
int barrier(CollectiveSegment& segment);
int bcast(CollectiveSegment& segment, const Buffer& buffer, int root);
int allgather(CollectiveSegment& segment, const Call& call);
int alltoall(CollectiveSegment& segment, const Call& call);

}  // namespace tern::coll::shared
