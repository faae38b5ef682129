#include "pm/coordinator/jobs.hpp"

#include <sys/wait.h>

#include "pm/coordinator/spawn_request.hpp"
#include "pm/processes.hpp"
#include "pmi/own_process.hpp"
#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::pm {
namespace {

constexpr int kBadRequest = 2;

std::uint64_t id_in(const Message& request) {
  return std::strtoull(request.text("id").c_str(), nullptr, 10);
}

}  // namespace

Jobs::Jobs(const Options& options, Cluster& cluster, Input& input, Output& output, Ending& ending)
    : options_(options), cluster_(cluster), input_(input), output_(output), ending_(ending) {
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
    pursue_ending(job);
    const bool finished = !to_be_placed() && job.running == 0;
    if (finished && !job.spawn_failure.empty()) conclude_spawn(job);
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
  static const int launcher = make_random<int>() & INT_MAX;
  Message order("launch");
  order.add("launcher", launcher);
  order.add("map_by", layout.map_by)
      .add("bind_to", layout.bind_to)
      .add("threads", layout.threads_are_cpus);
  order.add("report", first && options_.report_bindings).add("merge", output_.streams_merge());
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
    note_start(job);
  } else if (command == "request") {
    serve(job, rank, news.text("line"));
  } else if (command == "exited") {
    note_exit(job, rank, news.number("status"), news.number("active") != 0);
  } else if (command == "vanished" && seeks_cause(job)) {
    fail_job(job, 1, job.describe(rank) + ": its MPI program ended without calling MPI_Finalize",
             rank);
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
    if (!affected || site.local()) continue;
    fail_job(job, 1, site.loss());
    for (int rank = 0; rank < job.size(); ++rank) {
      if (job.ranks[rank].site.get() == &site) end_connected(job, rank);
    }
  }
}

void Jobs::note_join(Job& job, int rank) {
  const int joins = ++job.ranks[rank].joins;
  job.ranks[rank].connected.clear();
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
  const bool unmet = job.parent && !job.parent->foreign && !job.ranks[rank].met_parent;
  if (job.apps.empty()) {
    // An adopted program has spoken for itself, and its parent has its status.
    if (active) fail_job(job, 1, "", rank);
  } else if (WIFSIGNALED(status)) {
    if (ending_.interrupted()) return;
    fail_job(
        job, 128 + WTERMSIG(status),
        fmt::format("{} was killed by {}{}", job.describe(rank), describe_signal(WTERMSIG(status)),
                    WCOREDUMP(status) ? ", and dumped core" : ""),
        rank);
  } else if (code != 0) {
    const std::string cause = fmt::format("{} exited with status {}{}", job.describe(rank), code,
                                          active ? ", without calling MPI_Finalize" : "");
    // After finalize nobody depends on it, and the others may still be writing their results.
    if (active || joins == 0 || joins < job.most_joins || unmet) {
      fail_job(job, code, cause, rank);
    } else {
      ending_.record(code, cause);
    }
  } else if (active && seeks_cause(job)) {
    fail_job(job, 1, job.describe(rank) + " exited without calling MPI_Finalize", rank);
  } else if (unmet && joins != 0) {
    fail_job(job, 1,
             job.describe(rank) + " used only sessions, but a spawned program must call MPI_Init");
  }
  end_connected(job, rank);
  if (job.least_joined_exit < 0 || joins < job.ranks[job.least_joined_exit].joins) {
    job.least_joined_exit = rank;
  }
  check_for_absentee(job);
}

// Those that have called init, and a parent, would wait for ever for a rank that never will.
void Jobs::check_for_absentee(Job& job) {
  const int rank = job.least_joined_exit;
  if (rank < 0 || ending_.begun() || job.ending.begun()) return;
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
      spawn({job.number, rank, true},
            [&] { return read_spawn_request(lines, job.apps.at(job.ranks[rank].app)); });
      return;
    }
    const Message request = Message::parse(line);
    if (request.command() == "tern_spawn") {
      if (job.apps.empty()) job.id = id_in(request);  // it was adopted
      spawn({job.number, rank}, [&] { return read_spawn_request(request); });
    } else if (request.command() == "tern_spawned") {
      check_spawn(job, rank, request);
    } else if (request.command() == "tern_met") {
      note_parent_met(job, rank);
    } else if (request.command() == "tern_connected" && request.number("value") != 0) {
      job.ranks[rank].connected.insert(id_in(request));
    } else if (request.command() == "tern_connected") {
      note_parting(job, rank, id_in(request));
    } else if (request.command() == "abort") {
      note_abort(job, rank, request);
    } else {
      service_.serve(job, rank, request);
    }
  } catch (const Error& error) {
    fail_job(job, 1,
             fmt::format("{} wrote to PMI_FD something that is not PMI-1: {}", job.describe(rank),
                         error.what()));
  }
}

void Jobs::note_abort(Job& job, int rank, const Message& request) {
  const int code = request.number("exitcode");
  const std::string cause =
      request.find("reason")
          ? fmt::format("{} aborted: {}", job.describe(rank), request.text("reason"))
          : fmt::format("{} aborted with code {}", job.describe(rank), code);
  // Calls such as MPI_Waitall report a lost peer as MPI_ERR_IN_STATUS.
  const bool lost_peer = code == MPI_ERR_PROC_ABORTED || code == MPI_ERR_IN_STATUS;
  if (Ending* const ending = ending_for(job, rank, cause)) {
    ending->abort(pmi::exit_status_for_abort(code), cause, lost_peer);
  }
}

}  // namespace tern::pm
