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

constexpr int kStartBits = 32;

std::int64_t id_of(const Schedule& schedule) noexcept {
  return std::int64_t{schedule.tag()} << kStartBits | schedule.starts();
}

// Whether a counter has reached that number, going by the bits that both have.
bool has_reached(std::uint64_t counter, std::uint64_t number, int bits) noexcept {
  return (counter - number) % (std::uint64_t{1} << bits) < std::uint64_t{1} << (bits - 1);
}

}  // namespace

Schedule* Series::persistent(int tag) const noexcept {
  for (Schedule& schedule : schedules) {
    if (schedule.tag() == tag) return &schedule;
  }
  return nullptr;
}

Schedule* Series::running(CallId call) const noexcept {
  for (Schedule& schedule : schedules) {
    if (schedule.running() && id_of(schedule) == call) return &schedule;
  }
  return nullptr;
}

std::optional<std::int64_t> Series::call_with(std::optional<int> tag) const noexcept {
  if (tag && !ch3::is_signed_tag(*tag)) {
    for (const Schedule& schedule : schedules) {
      if (schedule.running() && schedule.tag() == *tag) return id_of(schedule);
    }
    return std::nullopt;
  }
  if (current_ == nullptr || (tag && *tag != this->tag())) return std::nullopt;
  return blocking_calls;
}

bool Series::has_begun(CallId call) const noexcept {
  if (call >= 0) return has_reached(blocking_calls, call, 32);
  const auto tag = static_cast<int>(call >> kStartBits);
  if (tag > persistent_tag(0)) {
    return has_reached(nonblocking_calls, nonblocking_tag(0) - tag + 1, kNonblockingTagBits);
  }
  if (const Schedule* const schedule = persistent(tag)) {
    return has_reached(schedule->starts(), call, kStartBits);
  }
  // Its request has been freed, or is yet to be made.
  return has_reached(persistent_calls, persistent_tag(0) - tag + 1, kPersistentTagBits);
}

ch3::Part Series::blocking_part_with(int peer) const noexcept {
  const Call& call = *current_;
  if (call.kind != Kind::alltoallv) return part_of(comm_, call, blocking_calls);
  return {tag(), pair_length(comm_, peer, call)};
}

std::optional<ch3::Part> Series::part_in(CallId call, int peer) const noexcept {
  if (peer < 0 || peer >= comm_.peer_count()) return std::nullopt;  // of the id's former owner
  if (call == blocking_calls && current_ != nullptr) return blocking_part_with(peer);
  if (const Schedule* const schedule = running(call)) return schedule->part_with(peer);
  if (has_lost_member(comm_)) return kLostMember;
  return has_begun(call) ? std::optional(ch3::Part{}) : std::nullopt;
}

void Series::lose(CallId call, int rank, const ch3::Part& theirs, bool missed) noexcept {
  if (theirs == kLostMember) remember_failure(comm_, MPI_ERR_PROC_ABORTED);
  if (call < 0) {
    Schedule& schedule = *running(call);
    schedule.lost[rank] = theirs;
    if (missed) schedule.report(error_of_lost(schedule, rank));
    return;
  }
  if (std::exchange(lost_in_, blocking_calls) != blocking_calls) lost_.clear();
  lost_[rank] = theirs;
  if (missed) steps_->report(error_of_lost(rank));
}

int Series::error_of_lost(const Schedule& schedule, int rank) noexcept {
  return error_for(rank, schedule.lost.find(rank)->second, schedule.part_with(rank));
}

int Series::error_of_lost(int rank) const noexcept {
  return error_for(rank, lost_.find(rank)->second, blocking_part_with(rank));
}

}  // namespace tern::coll
