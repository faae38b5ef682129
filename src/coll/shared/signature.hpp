// What a post in a collective segment says of its call: the kind, the root and the length.
#pragma once

#include "coll/core/call.hpp"
#include "coll/shared/segment.hpp"

namespace tern::coll::shared {

// What every member gets in place of an error code, if one has buffers that go better by messages.
constexpr int kDeclined = -1;
// The same, if all of them have, and on one GPU.
constexpr int kDeclinedOnOneGpu = -2;
inline bool is_declined(int error) noexcept {
  return error == kDeclined || error == kDeclinedOnOneGpu;
}

constexpr int kKindBits = 8;
// The highest of those bits marks the post of a member which declines the segment.
constexpr Signature kDeclines = 1U << (kKindBits - 1);
// The others hold the kind, and above it the root of a reduce.
constexpr int kRootShift = 3;
static_assert(Grouping::kLargestGroup << kRootShift <= kDeclines);

inline Signature sign(Kind kind, std::size_t bytes, int root = 0) noexcept {
  return bytes << kKindBits | static_cast<Signature>(root) << kRootShift |
         (static_cast<Signature>(kind) + 1);
}
inline std::size_t bytes_in(Signature signature) noexcept { return signature >> kKindBits; }
inline Kind kind_in(Signature signature) noexcept {
  return static_cast<Kind>(signature % (1U << kRootShift) - 1);
}
inline int root_in(Signature signature) noexcept {
  return static_cast<int>(signature % kDeclines >> kRootShift);
}

// The error code for a member whose signature is not this one's.
[[gnu::cold]] int mismatch(const CollectiveSegment& segment, int member, Signature theirs,
                           Signature ours);

// Rounds that a member posts before it reads the first of them.
constexpr Round kAhead = CollectiveSegment::kLeastDepth / 2;

// Passes the rounds that all members do when a call ends with the signatures of its first.
inline void pass_after_mismatch(CollectiveSegment& segment, Kind kind) noexcept {
  segment.pass(segment.round() + (kind == Kind::reduce ? 0 : kAhead));
}

// Takes the place of the call, for a member whose data that error has spoilt: those who would read
// it get the error. False if there are none, and the member must take part as usual. The
// first round's slot must be free, if the segment pauses.
[[gnu::cold]] bool post_failure(CollectiveSegment& segment, const Call& call, int error);

}  // namespace tern::coll::shared
