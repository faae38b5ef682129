// The collectives that work directly in a group's shared memory.
//
// Members compare signatures before they read any data. If their lengths differ they get an error,
// and stay in step. A reduction is x0 op (x1 op (... op xp-1)), whatever its size or root.
#pragma once

#include "coll/shared/signature.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::coll {

// The answer is the same on every member.
inline bool fits_segment(const Call& call) noexcept {
  if (call.op == nullptr) return call.kind <= Kind::alltoall;
  const Datatype& type = *call.send.type;
  return call.kind <= Kind::allreduce && type.size > 0 && type.size <= Count{Area::kSlotBytes} &&
         call.op->kernel(type) != nullptr;
}

namespace shared {

// For those who track transfers: a call, as one from each member to each that takes its data.
class Report {
 public:
  // Before the call's first round.
  Report(CollectiveSegment& segment, const Call& call, int tag);
  // If it has succeeded.
  void submit(const CollectiveSegment& segment, const Call& call);

 private:
  Round first_;
  std::uint64_t single_copies_;
  ch3::MemoryKind own_source_;
  ch3::Transfer transfer_;
};

// A segment that pauses must have the slot of the call's first round free.
int run_unreported(CollectiveSegment& segment, const Call& call);
[[gnu::noinline]] int run_and_report(CollectiveSegment& segment, const Call& call);

}  // namespace shared

// A blocking call. Gives an error code, unless it is_declined.
inline int run_on_segment(CollectiveSegment& segment, const Call& call) {
  if (ch3::tracking()) [[unlikely]] {
    return shared::run_and_report(segment, call);
  }
  return shared::run_unreported(segment, call);
}

}  // namespace tern::coll
