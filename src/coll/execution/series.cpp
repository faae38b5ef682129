#include "coll/execution/series.hpp"

#include "coll/core/tags.hpp"

namespace tern::coll {

namespace {

// The answer, for any call that it is not in, of a rank that may never get to that call.
constexpr ch3::Part kLostMember{ch3::Part::kOver, 1};

int error_for(int rank, const ch3::Part& theirs, const ch3::Part& ours) noexcept {
  return theirs == kLostMember ? failure_at(rank, MPI_ERR_PROC_ABORTED)
                               : part_mismatch(rank, theirs, ours);
}

}  // namespace

Schedule* Series::persistent(int tag) const noexcept {
  for (Schedule& schedule : schedules) {
    if (schedule.tag() == tag) return &schedule;
  }
  return nullptr;
}

Schedule* Series::running(int tag) const noexcept {
  for (Schedule& schedule : schedules) {
    if (schedule.tag() == tag && schedule.running()) return &schedule;
  }
  return nullptr;
}

std::optional<int> Series::call_with(std::optional<int> tag) const noexcept {
  if (tag && !ch3::is_signed_tag(*tag)) return running(*tag) != nullptr ? tag : std::nullopt;
  if (current_ == nullptr || (tag && *tag != this->tag())) return std::nullopt;
  return blocking_id();
}

bool Series::has_begun(int call) const noexcept {
  if (call >= 0) return (blocking_calls - call) % (1U << 31) < 1U << 30;
  // A persistent one that is not running may be before the asker's start of it, or after.
  if (call > nonblocking_tag(0) || call <= persistent_tag(0)) return false;
  const std::uint32_t later_calls = nonblocking_calls - 1 - (nonblocking_tag(0) - call);
  return nonblocking_tag(later_calls) > nonblocking_tag(1U << 27);
}

std::optional<ch3::Part> Series::part_in(int call) const noexcept {
  if (call == blocking_id() && current_ != nullptr) {
    return part_of(comm_, *current_, blocking_calls);
  }
  if (const Schedule* const schedule = running(call)) return schedule->part;
  if (has_lost_member(comm_)) return kLostMember;
  return has_begun(call) ? std::optional(ch3::Part{}) : std::nullopt;
}

void Series::lose(int call, int rank, const ch3::Part& theirs, bool missed) noexcept {
  if (theirs == kLostMember) remember_failure(comm_, MPI_ERR_PROC_ABORTED);
  if (call < 0) {
    Schedule& schedule = *running(call);
    if (missed) schedule.report(error_for(rank, theirs, schedule.part));
    return;
  }
  if (std::exchange(lost_in_, blocking_calls) != blocking_calls) lost_.clear();
  lost_[rank] = theirs;
  if (missed) steps_->report(error_of_lost(rank));
}

int Series::error_of_lost(int rank) const noexcept {
  return error_for(rank, lost_.find(rank)->second, part_of(comm_, *current_, blocking_calls));
}

}  // namespace tern::coll
