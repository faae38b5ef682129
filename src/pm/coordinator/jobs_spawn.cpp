// A spawn's course. The parent is first answered when all the ranks have started MPI. It then
// accepts their connection, and asks again if they do not say that all came through MPI_Init.

#include <csignal>

#include "pm/coordinator/jobs.hpp"
#include "util/error.hpp"

namespace tern::pm {
namespace {

Message spawn_result(const std::string& failure) {
  return Message("spawn_result")
      .add("rc", failure.empty() ? 0 : -1)
      .add("msg", failure.empty() ? "success" : failure);
}

}  // namespace

void Jobs::spawn(const Parent& parent, const std::function<Job()>& read) {
  const Job& asker = jobs_.at(parent.job);
  try {
    if (ending_.begun() || asker.ending.begun()) fail(MPI_ERR_SPAWN, "the job is ending");
    Job job = read();
    job.number = last_number_ = next_job_number(last_number_, jobs_);
    job.parent = parent;
    foreign_spawns_ |= parent.foreign;
    jobs_.emplace(job.number, std::move(job));
  } catch (const Error& error) {
    asker.reply(parent.rank, spawn_result(error.what()));
  }
}

void Jobs::note_start(Job& job) {
  if (++job.started != job.size() || !job.parent || !job.spawn_failure.empty()) return;
  if (job.parent->foreign) return conclude_spawn(job);
  job.parent->waiting = false;
  const auto parent = jobs_.find(job.parent->job);
  if (parent != jobs_.end()) parent->second.reply(job.parent->rank, spawn_result(""));
}

void Jobs::note_parent_met(Job& job, int rank) {
  if (std::exchange(job.ranks[rank].met_parent, true)) return;
  if (++job.met_parent == job.size() && job.spawn_failure.empty()) conclude_spawn(job);
}

// A parent that lets go of its children has heard from them, though their own news may be slower.
void Jobs::note_parting(Job& job, int rank, std::uint64_t other_id) {
  job.ranks[rank].connected.erase(other_id);
  for (auto& [number, other] : jobs_) {
    const bool child = other.parent && other.parent->job == job.number && other.has_id(other_id);
    if (child && other.spawn_failure.empty()) conclude_spawn(other);
  }
}

void Jobs::check_spawn(Job& parent, int rank, const Message& request) {
  const std::string port = request.text("parent");
  for (auto& [number, job] : jobs_) {
    if (!job.parent || job.parent_port != port || request.number("wait") == 0) continue;
    job.parent->waiting = true;
    return;
  }
  const auto failure = parent.failed_spawns.extract(port);
  parent.reply(rank, spawn_result(failure ? failure.mapped() : ""));
}

void Jobs::conclude_spawn(Job& job) {
  const std::optional<Parent> parent = std::exchange(job.parent, std::nullopt);
  if (!parent || !jobs_.contains(parent->job)) return;
  Job& asker = jobs_.at(parent->job);
  if (parent->waiting) {
    asker.reply(parent->rank, spawn_result(job.spawn_failure));
  } else if (!job.spawn_failure.empty()) {
    asker.failed_spawns[job.parent_port] = job.spawn_failure;
  }
}

// The parent hears of it once no rank is left.
void Jobs::fail_spawn(Job& job, const std::string& cause) {
  if (!job.spawn_failure.empty()) return;
  job.spawn_failure = cause;
  tell_sites(Message("signal").add("number", SIGKILL).add("job", job.number));
}

}  // namespace tern::pm
