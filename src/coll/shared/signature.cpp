#include "coll/shared/signature.hpp"

#include "coll/core/mismatch.hpp"
#include "coll/execution/failure.hpp"

namespace tern::coll::shared {

namespace {

// A failure's signature has a kind that no segment carries, and the class for its length.
constexpr Kind kFailed = Kind::allgatherv;

}  // namespace

bool post_failure(CollectiveSegment& segment, const Call& call, int error) {
  if (call.kind == Kind::bcast && segment.rank() != call.root) return false;
  segment.claim(segment.round(), 0);
  segment.post(segment.round(), sign(kFailed, recorded_class(error)));
  pass_after_mismatch(segment, call.kind);
  return true;
}

int mismatch(const CollectiveSegment& segment, int member, Signature theirs, Signature ours) {
  if ((theirs ^ ours) == kDeclines) return kDeclined;
  const int rank = segment.rank_in_comm(member);
  if (kind_in(theirs) == kFailed) return failure_at(rank, static_cast<int>(bytes_in(theirs)));
  if (kind_in(theirs) != kind_in(ours)) return kind_mismatch(rank, kind_in(theirs), kind_in(ours));
  if (root_in(theirs) == root_in(ours)) {
    return length_mismatch(rank, bytes_in(theirs), bytes_in(ours));
  }
  return root_mismatch(rank, segment.rank_in_comm(root_in(theirs)),
                       segment.rank_in_comm(root_in(ours)));
}

}  // namespace tern::coll::shared
