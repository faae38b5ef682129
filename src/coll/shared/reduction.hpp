// Reduce and allreduce in shared memory.
#pragma once

#include "coll/core/call.hpp"
#include "coll/shared/segment.hpp"

namespace tern::coll::shared {

// Each gives an error code, or kPaused.
int reduce(CollectiveSegment& segment, const Call& call);
int allreduce(CollectiveSegment& segment, const Call& call);

// The bytes that one member takes from another in that reduction, if it takes any.
std::optional<std::size_t> reduced_between(const CollectiveSegment& segment, const Call& call,
                                           int writer, int reader) noexcept;

}  // namespace tern::coll::shared
