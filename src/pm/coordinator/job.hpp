// One MPI_COMM_WORLD, launched or spawned, as mpiexec sees it.
#pragma once

#include <algorithm>
#include <climits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pm/coordinator/ending.hpp"
#include "pm/coordinator/site.hpp"
#include "pm/plan/app.hpp"

namespace tern::pm {

struct RankState {
  std::shared_ptr<Site> site;
  int app = 0;
  int joins = 0;  // how many MPI programs it has run
  bool exited = false;
  bool met_parent = false;
  std::set<std::uint64_t> connected{};  // the ids of other jobs
};

// Who is to hear how a spawn went.
struct Parent {
  int job = 0;
  int rank = 0;
  bool foreign = false;  // it uses another MPI, which asks only once
  bool waiting = true;   // for a reply
};

struct Job {
  // Tells each site to start its ranks; `common` is the order's fields that all jobs share.
  void launch(const Message& common, int input_rank);
  void reply(int rank, const Message& answer) const;
  [[nodiscard]] int size() const noexcept { return static_cast<int>(ranks.size()); }
  // "rank 3 on node7", or "rank 0 of spawned job 2 (worker) on node7".
  [[nodiscard]] std::string describe(int rank) const;
  // Each MPI program that the ranks run in turn has the next id.
  [[nodiscard]] bool has_id(std::uint64_t other) const noexcept {
    return other - id < static_cast<std::uint64_t>(std::max(most_joins, 1));
  }

  int number = 0;        // 0 for the first, and rising with each spawn
  std::uint64_t id = 0;  // as its ranks know it
  std::vector<App> apps;
  std::vector<RankState> ranks;  // empty until they have been placed
  int universe_size = 0;
  int running = 0;
  int started = 0;             // spawned ranks that need only their parent to finish init
  int met_parent = 0;          // and those that have finished it
  int most_joins = 0;          // of any rank
  int least_joined_exit = -1;  // the rank with the fewest joins among those that have exited

  std::string parent_port;
  std::optional<Parent> parent;  // until the spawn has succeeded or failed
  std::string spawn_failure;     // if set, the job is being killed
  // Why its own spawns failed, by port, until it asks.
  std::map<std::string, std::string> failed_spawns;

  // For a failure that other jobs outlive.
  Ending ending;
  bool last_called = false;
  bool failure_told = false;
  bool killed = false;

  // The key-value store.
  std::map<std::string, std::string, std::less<>> values;        // standard PMI-1
  std::map<std::pair<int, std::string>, std::string> published;  // by owner and key
  struct Fetcher {
    int rank;
    bool late;  // it goes on meanwhile, and so must be told what the answer is to
  };
  std::multimap<std::pair<int, std::string>, Fetcher> fetchers;  // who waits for each of those
  int in_barrier = 0;
  std::map<int, std::vector<std::string>> spawn_lines;  // by rank, of an unfinished request
};

// Numbers wrap, passing over 0 and those of the jobs that are still running.
template <class Running>
int next_job_number(int number, const Running& running) {
  do {
    number = number % INT_MAX + 1;
  } while (running.contains(number));
  return number;
}

}  // namespace tern::pm
