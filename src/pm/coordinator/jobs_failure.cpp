// Which jobs end when one fails.
//
// A rank says that it has let go of another job before the barrier of MPI_Comm_disconnect, but only
// its own later news is sure to arrive after that. So a failure spreads along a rank's connections
// when that rank fails or has been killed, and never on the word of one that is still running.

#include <algorithm>

#include "pm/coordinator/jobs.hpp"
#include "pmi/report.hpp"
#include "util/error.hpp"

namespace tern::pm {
namespace {

bool is_connected(const RankState& rank, const Job& other) {
  return std::ranges::any_of(rank.connected, [&](std::uint64_t id) { return other.has_id(id); });
}

bool is_being_spawned_by(const Job& job, const Job& parent) {
  return job.parent && job.parent->job == parent.number;
}

}  // namespace

bool Jobs::seeks_cause(const Job& job) const noexcept {
  return ending_.seeks_cause() && job.ending.seeks_cause();
}

void Jobs::fail_job(Job& job, int status, const std::string& cause, int rank) {
  if (Ending* const ending = ending_for(job, rank, cause)) ending->fail(status, cause);
}

Ending* Jobs::ending_for(Job& job, int rank, const std::string& cause) {
  if (rank >= 0 && job.ranks[rank].met_parent && job.spawn_failure.empty()) conclude_spawn(job);
  if (job.parent) fail_spawn(job, cause);
  if (job.parent || job.killed) return nullptr;
  if (job.ending.begun()) return &job.ending;
  if (ending_.begun() || ends_all(job, rank)) {
    for (auto& [number, other] : jobs_) tell_failure(other);  // they came first
    return &ending_;
  }
  for (auto& [number, other] : jobs_) {
    if (is_being_spawned_by(other, job)) fail_spawn(other, "its parent has failed");
  }
  return &job.ending;
}

bool Jobs::ends_all(const Job& job, int rank) const {
  return foreign_spawns_ || std::ranges::all_of(jobs_, [&](const auto& entry) {
           const Job& other = entry.second;
           return &other == &job || other.ending.begun() || is_being_spawned_by(other, job) ||
                  (other.size() != 0 && other.running == 0 && !other.parent) ||
                  (rank >= 0 && is_connected(job.ranks[rank], other));
         });
}

// For a rank that has exited.
void Jobs::end_connected(const Job& job, int rank) {
  if (!job.ending.begun() || ending_.begun()) return;
  for (auto& [number, other] : jobs_) {
    if (other.running == 0 || !other.ending.seeks_cause() ||
        !is_connected(job.ranks[rank], other)) {
      continue;
    }
    fail_job(other, job.ending.status(),
             fmt::format("{} was ended too, being connected to {}",
                         number == 0 ? "the first job" : fmt::format("spawned job {}", number),
                         job.describe(rank)));
  }
}

void Jobs::watch(EventLoop& loop) const {
  for (const auto& [number, job] : jobs_) {
    if (!job.killed) loop.at(job.ending.kill_time(), [] {});
  }
}

void Jobs::pursue_ending(Job& job) {
  if (!job.ending.begun() || job.killed) return;
  if (!std::exchange(job.last_called, true)) {
    tell_sites(Message("ask").add("number", pmi::kLastCall).add("job", job.number));
  }
  if (awake_time() < job.ending.kill_time() && job.running != 0 && !ending_.begun()) return;
  tell_failure(job);
  job.killed = true;
  tell_sites(Message("end").add("job", job.number));
}

// At once, since the other jobs may run for hours.
void Jobs::tell_failure(Job& job) {
  if (!job.ending.begun() || std::exchange(job.failure_told, true)) return;
  ending_.record(job.ending.status(), "");
  for (const std::string& cause : job.ending.causes()) {
    if (!cause.empty()) output_.say(cause);
  }
}

void Jobs::tell_sites(const Message& order) const {
  for (const auto& [key, site] : cluster_.sites()) site->send(order);
}

}  // namespace tern::pm
