// One MPI_COMM_WORLD, launched or spawned, as mpiexec sees it.
#pragma once

#include <climits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pm/coordinator/site.hpp"
#include "pm/plan/app.hpp"

namespace tern::pm {

struct RankState {
  std::shared_ptr<Site> site;
  int app = 0;
  int joins = 0;  // how many MPI programs it has run
  bool exited = false;
};

// Who waits to hear how a spawn went.
struct Parent {
  int job;
  int rank;
};

struct Job {
  // Tells each site to start its ranks; `common` is the order's fields that all jobs share.
  void launch(const Message& common, int input_rank);
  void reply(int rank, const Message& answer) const;
  [[nodiscard]] int size() const noexcept { return static_cast<int>(ranks.size()); }
  // "rank 3 on node7", or "rank 0 of spawned job 2 (worker) on node7".
  [[nodiscard]] std::string describe(int rank) const;

  int number = 0;        // 0 for the first, and rising with each spawn
  std::uint64_t id = 0;  // as its ranks know it
  std::vector<App> apps;
  std::vector<RankState> ranks;  // empty until they have been placed
  int universe_size = 0;
  int running = 0;
  int started = 0;             // spawned ranks that need only their parent to finish init
  int most_joins = 0;          // of any rank
  int least_joined_exit = -1;  // the rank with the fewest joins among those that have exited

  std::string parent_port;
  std::optional<Parent> parent;  // until it has been answered
  std::string spawn_failure;     // if set, the job is being killed

  // The key-value store.
  std::map<std::string, std::string, std::less<>> values;        // standard PMI-1
  std::map<std::pair<int, std::string>, std::string> published;  // by owner and key
  std::multimap<std::pair<int, std::string>, int> fetchers;      // who waits for each of those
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
