#include "coll/state.hpp"

#include <algorithm>

#include "coll/algorithms/algorithms.hpp"
#include "coll/selection.hpp"
#include "coll/shared/areas.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::coll {

namespace {

// Most communicators are used a few times or never, and segments are few.
constexpr int kCallsBeforeSegment = 4;
constexpr int kCallsBeforeRetry = 1024;

}  // namespace

void check_finished(const Comm& comm) {
  if (comm.peer_count() > 0) return;
  fail(MPI_ERR_COMM, "the communicator is still being made; complete its MPI_Comm_idup first");
}

State::State(Comm& comm)
    : Series(comm),
      grouping_(
          comm.size(), [&](int rank) { return ch3::node_of(comm.members->at(rank)); }, comm.rank()),
      rank_(comm.rank()),
      size_(comm.size()),
      calls_until_segment_(segment_demanded() ? 0 : kCallsBeforeSegment) {
  check_finished(comm);
}

Team State::team(Steps& steps) const noexcept {
  Team all{steps, rank_, size_};
  all.one_group = grouping_.groups() == 1;
  if (!all.one_group && grouping_.groups() < size_) all.levels = &grouping_;
  return all;
}

Team State::blocking_team(Comm& comm, Steps& steps, Kind kind) {
  const bool could_use_segment = kind <= Kind::allgatherv;
  if (!segment_ && could_use_segment && calls_until_segment_-- == 0) [[unlikely]] {
    calls_until_segment_ = kCallsBeforeRetry;
    open_segment(comm, steps);
  }
  Team all = team(steps);
  all.segment = whole_segment_;
  all.group_segment = segment_.get();
  return all;
}

void State::open_segment(Comm& comm, Steps& steps) {
  const std::span<const int> members = grouping_.own_members();
  if (members.size() == 1) return;
  Team group{steps, grouping_.index_in_group(rank_), static_cast<int>(members.size())};
  group.addresses = members.data();

  // An entry stays kNoArea if its member has failed. Sending directly also opens the senders that
  // ch3::notify needs.
  int areas[Grouping::kLargestGroup];
  std::fill(std::begin(areas), std::end(areas), kNoArea);
  const ch3::ActivityScope scope(ch3::Activity::internal);
  const ch3::Locked locked;  // all communicators share this process's areas
  const int own = take_area(group.size);
  allgather_direct(group, {Kind::allgather, Buffer::of_bytes(&own, sizeof own),
                           Buffer::of_bytes(areas, sizeof own)});
  group.await();
  // A member that is in another call may have sent anything.
  if (steps.error() != MPI_SUCCESS ||
      std::find(areas, areas + group.size, kNoArea) != areas + group.size) {
    if (own != kNoArea) retire_area(own, 0);
    return;
  }
  segment_ = std::make_unique<CollectiveSegment>(comm, *this, members, areas);
  if (grouping_.groups() == 1) whole_segment_ = segment_.get();
}

}  // namespace tern::coll
