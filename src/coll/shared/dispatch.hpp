// A segment's collective for a member whose buffers are in host memory.
#pragma once

#include "coll/shared/movement.hpp"
#include "coll/shared/reduction.hpp"

namespace tern::coll::shared {

// Gives an error code.
inline int dispatch(CollectiveSegment& segment, const Call& call) {
  switch (call.kind) {
    case Kind::barrier:
      return barrier(segment);
    case Kind::bcast:
      return bcast(segment, call.receive, call.root);
    case Kind::reduce:
      return reduce(segment, call);
    case Kind::allreduce:
      return allreduce(segment, call);
    case Kind::allgather:
      return allgather(segment, call);
    default:
      return alltoall(segment, call);
  }
}

}  // namespace tern::coll::shared
