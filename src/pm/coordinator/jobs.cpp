#include "pm/coordinator/jobs.hpp"

#include <sys/wait.h>

#include "pm/coordinator/spawn_request.hpp"
#include "pm/processes.hpp"
#include "pmi/own_process.hpp"
#include "util/error.hpp"

namespace tern::pm {
namespace {

constexpr int kBadRequest = 2;

Message spawn_result(const std::string& failure) {
  return Message("spawn_result")
      .add("rc", failure.empty() ? 0 : -1)
      .add("msg", failure.empty() ? "success" : failure);
}

}  // namespace

Jobs::Jobs(const Options& options, Cluster& cluster, Input& input, Ending& ending,
           bool streams_merge)
    : options_(options),
      cluster_(cluster),
      input_(input),
      ending_(ending),
      streams_merge_(streams_merge) {
  Job& first = jobs_[0];
  first.apps = options.apps;
  if (first.apps.empty()) {
    first.ranks.push_back({cluster.sites().begin()->second});
    first.running = 1;
  }
}

void Jobs::advance() {
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    Job& job = entry->second;
    const auto to_be_placed = [&] {
      return job.ranks.empty() && job.spawn_failure.empty() && !ending_.begun();
    };
    if (to_be_placed()) launch(job);
    const bool finished = !to_be_placed() && job.running == 0;
    if (finished && !job.spawn_failure.empty()) answer_parent(job);
    entry = finished ? jobs_.erase(entry) : std::next(entry);
  }
}

void Jobs::launch(Job& job) {
  const bool first = job.number == 0;
  int busy = 0;
  for (const auto& [number, other] : jobs_) busy += other.running;
  try {
    if (!cluster_.place(job, busy)) return;
    if (first && options_.input_rank >= job.size()) {
      fail(MPI_ERR_ARG, "-stdin names rank {}, but the last is {}", options_.input_rank,
           job.size() - 1);
    }
  } catch (const Error& error) {
    fail_job(job, error.code() == MPI_ERR_ARG ? kBadRequest : 1, error.what());
    return;
  }
  // A binding is laid out for one job alone, so a spawned one would land on its parent's CPUs.
  const LayoutFlags layout = first ? options_.layout : LayoutFlags();
  Message order("launch");
  order.add("map_by", layout.map_by)
      .add("bind_to", layout.bind_to)
      .add("threads", layout.threads_are_cpus);
  order.add("report", first && options_.report_bindings).add("merge", streams_merge_);
  const int input_rank = first ? options_.input_rank : -1;
  job.launch(order, input_rank);
  if (input_rank >= 0) input_.send_to(job.ranks[input_rank].site);
}

void Jobs::hear(const Site& site, const Message& news) {
  const auto found = jobs_.find(news.number("job"));
  if (found == jobs_.end()) return;
  Job& job = found->second;
  const std::string_view command = news.command();
  if (command == "failed") {
    fail_job(job, news.number("status"), fmt::format("on {}: {}", site.name(), news.text("cause")));
    return;
  }
  const int rank = news.number("rank");
  if (job.ranks.at(rank).exited) return;
  if (command == "joined") {
    note_join(job, rank);
  } else if (command == "started") {
    if (++job.started == job.size() && job.spawn_failure.empty()) answer_parent(job);
  } else if (command == "request") {
    serve(job, rank, news.text("line"));
  } else if (command == "exited") {
    note_exit(job, rank, news.number("status"), news.number("active") != 0);
  } else if (command == "vanished" && ending_.seeks_cause()) {
    fail_job(job, 1, job.describe(rank) + ": its MPI program ended without calling MPI_Finalize");
  }
}

void Jobs::lose(const Site& site) {
  if (site.local()) ending_.fail(1, site.loss());
  for (auto& [number, job] : jobs_) {
    bool affected = cluster_.awaits(job, site);
    for (int rank = 0; rank < job.size(); ++rank) {
      if (job.ranks[rank].site.get() != &site || job.ranks[rank].exited) continue;
      affected = true;
      mark_exited(job, rank);
    }
    if (affected && !site.local()) fail_job(job, 1, site.loss());
  }
}

void Jobs::note_join(Job& job, int rank) {
  const int joins = ++job.ranks[rank].joins;
  job.most_joins = std::max(job.most_joins, joins);
  check_for_absentee(job);
}

void Jobs::mark_exited(Job& job, int rank) {
  job.ranks[rank].exited = true;
  --job.running;
  if (job.number == 0 && rank == options_.input_rank) input_.stop();
  PmiService::release_fetchers(job, rank);
}

void Jobs::note_exit(Job& job, int rank, int status, bool active) {
  mark_exited(job, rank);
  const int joins = job.ranks[rank].joins;
  const int code = WEXITSTATUS(status);
  if (job.apps.empty()) {
    // An adopted program has spoken for itself, and its parent has its status.
    if (active) ending_.fail(1, "");
  } else if (WIFSIGNALED(status)) {
    if (ending_.interrupted()) return;
    fail_job(
        job, 128 + WTERMSIG(status),
        fmt::format("{} was killed by {}{}", job.describe(rank), describe_signal(WTERMSIG(status)),
                    WCOREDUMP(status) ? ", and dumped core" : ""));
  } else if (code != 0) {
    const std::string cause = fmt::format("{} exited with status {}{}", job.describe(rank), code,
                                          active ? ", without calling MPI_Finalize" : "");
    // After finalize nobody depends on it, and the others may still be writing their results.
    if (active || joins == 0 || joins < job.most_joins) {
      fail_job(job, code, cause);
    } else {
      ending_.record(code, cause);
    }
  } else if (active && ending_.seeks_cause()) {
    fail_job(job, 1, job.describe(rank) + " exited without calling MPI_Finalize");
  }
  if (job.least_joined_exit < 0 || joins < job.ranks[job.least_joined_exit].joins) {
    job.least_joined_exit = rank;
  }
  check_for_absentee(job);
}

// Those that have called init, and a parent, would wait for ever for a rank that never will.
void Jobs::check_for_absentee(Job& job) {
  const int rank = job.least_joined_exit;
  if (rank < 0 || ending_.begun()) return;
  if (job.ranks[rank].joins < std::max(job.most_joins, job.parent ? 1 : 0)) {
    fail_job(job, 1,
             fmt::format("{} exited without calling MPI_Init{}", job.describe(rank),
                         job.most_joins > 0 ? " or MPI_Session_init, as other ranks have" : ""));
  }
}

void Jobs::serve(Job& job, int rank, const std::string& line) {
  try {
    if (line == "mcmd=spawn" || job.spawn_lines.contains(rank)) {
      job.spawn_lines[rank].push_back(line);
      if (!is_whole_spawn_request(job.spawn_lines[rank])) return;
      const std::vector<std::string> lines = job.spawn_lines.extract(rank).mapped();
      spawn(job, rank, [&] { return read_spawn_request(lines, job.apps.at(job.ranks[rank].app)); });
      return;
    }
    const Message request = Message::parse(line);
    if (request.command() == "tern_spawn") {
      spawn(job, rank, [&] { return read_spawn_request(request); });
    } else if (request.command() == "abort") {
      const int code = request.number("exitcode");
      const std::string cause =
          request.find("reason")
              ? fmt::format("{} aborted: {}", job.describe(rank), request.text("reason"))
              : fmt::format("{} aborted with code {}", job.describe(rank), code);
      // Calls such as MPI_Waitall report a lost peer as MPI_ERR_IN_STATUS.
      const bool lost_peer = code == MPI_ERR_PROC_ABORTED || code == MPI_ERR_IN_STATUS;
      job.parent ? fail_job(job, code, cause)
                 : ending_.abort(pmi::exit_status_for_abort(code), cause, lost_peer);
    } else {
      service_.serve(job, rank, request);
    }
  } catch (const Error& error) {
    fail_job(job, 1,
             fmt::format("{} wrote to PMI_FD something that is not PMI-1: {}", job.describe(rank),
                         error.what()));
  }
}

template <class Reader>
void Jobs::spawn(const Job& parent, int rank, Reader read) {
  try {
    if (ending_.begun()) fail(MPI_ERR_SPAWN, "the job is ending");
    Job job = read();
    job.number = last_number_ = next_job_number(last_number_, jobs_);
    job.parent = {parent.number, rank};
    jobs_.emplace(job.number, std::move(job));
  } catch (const Error& error) {
    parent.reply(rank, spawn_result(error.what()));
  }
}

void Jobs::answer_parent(Job& job) {
  const std::optional<Parent> parent = std::exchange(job.parent, std::nullopt);
  if (parent && jobs_.contains(parent->job)) {
    jobs_.at(parent->job).reply(parent->rank, spawn_result(job.spawn_failure));
  }
}

void Jobs::fail_job(Job& job, int status, const std::string& cause) {
  if (!job.parent) {
    ending_.fail(status, cause);
  } else if (job.spawn_failure.empty()) {
    job.spawn_failure = cause;
    for (const auto& [key, site] : cluster_.sites()) {
      site->send(Message("signal").add("number", SIGKILL).add("job", job.number));
    }
  }
}

}  // namespace tern::pm
