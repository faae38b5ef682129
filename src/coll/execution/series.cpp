#include "coll/execution/series.hpp"

#include "coll/core/tags.hpp"

namespace tern::coll {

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

std::optional<ch3::Part> Series::part_in(int call) const noexcept {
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

void Series::lose(int call, int rank, const ch3::Part& theirs, bool missed) noexcept {
  if (call < 0) {
    Schedule& schedule = *running(call);
    if (missed) schedule.report(part_mismatch(rank, theirs, schedule.part));
    return;
  }
  if (std::exchange(lost_in_, blocking_calls) != blocking_calls) lost_.clear();
  lost_[rank] = theirs;
  if (missed && missed_ == MPI_SUCCESS) missed_ = error_of_lost(rank);
}

int Series::error_of_lost(int rank) const noexcept {
  return part_mismatch(rank, lost_.find(rank)->second, part_of(comm_, *current_, blocking_calls));
}

}  // namespace tern::coll
