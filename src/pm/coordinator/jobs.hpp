// The jobs that are running, and what their ranks' news means for them.
//
// A spawn is answered once all its ranks have started MPI. A failure before that kills only the new
// job, and the parent is told why; any other failure ends everything.
#pragma once

#include <map>
#include <string>

#include "pm/coordinator/cluster.hpp"
#include "pm/coordinator/ending.hpp"
#include "pm/coordinator/input.hpp"
#include "pm/coordinator/pmi_service.hpp"

namespace tern::pm {

class Jobs {
 public:
  Jobs(const Options& options, Cluster& cluster, Input& input, Ending& ending, bool streams_merge);

  // Takes a proxy's "failed", "joined", "started", "request", "exited" or "vanished".
  void hear(const Site& site, const Message& news);
  void lose(const Site& site);
  // Launches the jobs that can now be placed, and forgets those that have finished.
  void advance();
  [[nodiscard]] bool empty() const noexcept { return jobs_.empty(); }
  [[nodiscard]] const std::map<int, Job>& all() const noexcept { return jobs_; }

 private:
  void launch(Job& job);
  void note_join(Job& job, int rank);
  void note_exit(Job& job, int rank, int status, bool active);
  void mark_exited(Job& job, int rank);
  void check_for_absentee(Job& job);
  void serve(Job& job, int rank, const std::string& line);
  template <class Reader>
  void spawn(const Job& parent, int rank, Reader read);
  void answer_parent(Job& job);
  void fail_job(Job& job, int status, const std::string& cause);

  const Options& options_;
  Cluster& cluster_;
  Input& input_;
  Ending& ending_;
  bool streams_merge_;
  PmiService service_;
  std::map<int, Job> jobs_;
  int last_number_ = 0;
};

}  // namespace tern::pm
