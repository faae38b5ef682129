#include "coll/state.hpp"

#include <algorithm>

#include "coll/algorithms/algorithms.hpp"
#include "coll/schedule.hpp"
#include "coll/selection.hpp"
#include "coll/shared/areas.hpp"
#include "coll/tags.hpp"

namespace tern::coll {

namespace {

// Most communicators are used a few times or never, and boards are few.
constexpr int kCallsBeforeBoard = 4;
constexpr int kCallsBeforeRetry = 1024;

}  // namespace

void check_finished(const Comm& comm) {
  if (comm.peer_count() > 0) return;
  fail(MPI_ERR_COMM, "the communicator is still being made; complete its MPI_Comm_idup first");
}

State::State(const Comm& comm)
    : comm_(comm),
      grouping_(
          comm.size(), [&](int rank) { return ch3::node_of(comm.members->at(rank)); }, comm.rank()),
      rank_(comm.rank()),
      size_(comm.size()),
      calls_until_board_(board_demanded() ? 0 : kCallsBeforeBoard) {
  check_finished(comm);
  comm.set_series(this);
}

Schedule* State::running(int tag) const noexcept {
  for (ch3::Task& task : ch3::running_tasks()) {
    auto* const schedule = dynamic_cast<Schedule*>(&task);
    if (schedule != nullptr && schedule->uses(comm_, tag)) return schedule;
  }
  return nullptr;
}

std::optional<int> State::call_with(std::optional<int> tag) const noexcept {
  if (tag && !ch3::is_signed_tag(*tag)) return running(*tag) != nullptr ? tag : std::nullopt;
  if (current_ == nullptr || (tag && *tag != this->tag())) return std::nullopt;
  return blocking_id();
}

std::optional<ch3::Part> State::part_in(int call) const noexcept {
  if (call >= 0) {
    if (call == blocking_id() && current_ != nullptr)
      return part_of(comm_, *current_, blocking_calls);
    const bool begun = (blocking_calls - call) % (1U << 31) < 1U << 30;
    return begun ? std::optional(ch3::Part{}) : std::nullopt;
  }
  if (const Schedule* const schedule = running(call)) return schedule->part;
  // A persistent one that is not running may be before the asker's start of it, or after.
  if (call > nonblocking_tag(0) || call <= persistent_tag(0)) return std::nullopt;
  const std::uint32_t later_calls = nonblocking_calls - 1 - (nonblocking_tag(0) - call);
  return nonblocking_tag(later_calls) > nonblocking_tag(1U << 27) ? std::optional(ch3::Part{})
                                                                  : std::nullopt;
}

void State::lose(int call, int rank, const ch3::Part& theirs, bool missed) noexcept {
  if (call < 0) {
    Schedule& schedule = *running(call);
    if (missed) schedule.report(part_mismatch(rank, theirs, schedule.part));
    return;
  }
  if (std::exchange(lost_in_, blocking_calls) != blocking_calls) lost_.clear();
  lost_[rank] = theirs;
  if (missed && missed_ == MPI_SUCCESS) missed_ = error_of_lost(rank);
}

int State::error_of_lost(int rank) const noexcept {
  return part_mismatch(rank, lost_.find(rank)->second, part_of(comm_, *current_, blocking_calls));
}

Team State::team(Steps& steps) const noexcept {
  Team all{steps, rank_, size_};
  all.one_group = grouping_.groups() == 1;
  if (!all.one_group && grouping_.groups() < size_) all.levels = &grouping_;
  return all;
}

Team State::blocking_team(Comm& comm, Runner& steps, Kind kind) {
  const bool could_use_board = kind <= Kind::allgatherv;
  if (!board_ && could_use_board && calls_until_board_-- == 0) [[unlikely]] {
    calls_until_board_ = kCallsBeforeRetry;
    open_board(comm, steps);
  }
  Team all = team(steps);
  all.board = whole_board_;
  all.group_board = board_.get();
  return all;
}

void State::open_board(Comm& comm, Runner& steps) {
  const std::span<const int> members = grouping_.own_members();
  if (members.size() == 1) return;
  Team group{steps, grouping_.index_in_group(rank_), static_cast<int>(members.size())};
  group.addresses = members.data();

  // An entry stays kNoArea if its member has failed. Sending directly also opens the outlets that
  // ch3::notify needs.
  int areas[Grouping::kLargestGroup];
  std::fill(std::begin(areas), std::end(areas), kNoArea);
  const ch3::ActivityScope scope(ch3::Activity::internal);
  const int own = take_area(group.size);
  allgather_direct(group, {Kind::allgather, Buffer::of_bytes(&own, sizeof own),
                           Buffer::of_bytes(areas, sizeof own)});
  group.await();
  // A member that is in another call may have sent anything.
  if (steps.failed() || std::find(areas, areas + group.size, kNoArea) != areas + group.size) {
    if (own != kNoArea) retire_area(own, 0);
    return;
  }
  board_ = std::make_unique<Board>(comm, members, areas);
  if (grouping_.groups() == 1) whole_board_ = board_.get();
}

}  // namespace tern::coll
