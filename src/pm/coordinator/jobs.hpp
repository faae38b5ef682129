// The jobs that are running, and what their ranks' news means for them.
//
// A spawn succeeds once all its ranks have finished MPI_Init. A failure before that kills only the
// new job, and the parent is told why. Any other failure ends its job, and those connected to it.
#pragma once

#include <map>
#include <string>

#include "pm/coordinator/cluster.hpp"
#include "pm/coordinator/ending.hpp"
#include "pm/coordinator/input.hpp"
#include "pm/coordinator/output.hpp"
#include "pm/coordinator/pmi_service.hpp"

namespace tern::pm {

class Jobs {
 public:
  Jobs(const Options& options, Cluster& cluster, Input& input, Output& output, Ending& ending);

  // Takes a proxy's "failed", "joined", "started", "request", "exited" or "vanished".
  void hear(const Site& site, const Message& news);
  void lose(const Site& site);
  // Launches the jobs that can now be placed, and forgets those that have finished.
  void advance();
  void watch(EventLoop& loop) const;
  [[nodiscard]] bool empty() const noexcept { return jobs_.empty(); }
  [[nodiscard]] const std::map<int, Job>& all() const noexcept { return jobs_; }

 private:
  void launch(Job& job);
  void note_join(Job& job, int rank);
  void note_exit(Job& job, int rank, int status, bool active);
  void mark_exited(Job& job, int rank);
  void check_for_absentee(Job& job);
  void serve(Job& job, int rank, const std::string& line);
  void note_abort(Job& job, int rank, const Message& request);

  // In jobs_spawn.cpp.
  void spawn(const Parent& parent, const std::function<Job()>& read);
  void note_start(Job& job);
  void note_parent_met(Job& job, int rank);
  void note_parting(Job& job, int rank, std::uint64_t other_id);
  void check_spawn(Job& parent, int rank, const Message& request);
  void conclude_spawn(Job& job);
  void fail_spawn(Job& job, const std::string& cause);

  // In jobs_failure.cpp. `rank` is the one that failed, if any did.
  [[nodiscard]] bool seeks_cause(const Job& job) const noexcept;
  void fail_job(Job& job, int status, const std::string& cause, int rank = -1);
  // Null if the failure is its spawn's, or is no news.
  Ending* ending_for(Job& job, int rank, const std::string& cause);
  [[nodiscard]] bool ends_all(const Job& job, int rank) const;
  void end_connected(const Job& job, int rank);
  void pursue_ending(Job& job);
  void tell_failure(Job& job);
  void tell_sites(const Message& order) const;

  const Options& options_;
  Cluster& cluster_;
  Input& input_;
  Output& output_;
  Ending& ending_;
  PmiService service_;
  std::map<int, Job> jobs_;
  int last_number_ = 0;
  bool foreign_spawns_ = false;  // another MPI does not say who is connected
};

}  // namespace tern::pm
