// The statistics of jobs that ended before they had made their own report.
#pragma once

#include <map>
#include <set>
#include <string>

#include "pm/coordinator/ending.hpp"
#include "pm/coordinator/output.hpp"
#include "pm/coordinator/site.hpp"
#include "stats/report/record.hpp"

namespace tern::pm {

// Removes an older job's statistics at once, since this one may never reach MPI_Init.
void clear_old_reports(const std::vector<App>& apps);

class PartialReports {
 public:
  // Take a proxy's "ledger" and "reported".
  void take_ledger(const Site& site, const Message& part);
  void note_reported(const Message& news) { reported_.insert(news.text("id")); }

  void write(Output& output, Ending& ending);

 private:
  std::map<const Site*, std::string> arriving_;
  std::map<std::uint64_t, std::map<int, stats::Record>> jobs_;  // by id and rank
  std::set<std::string> reported_;
};

}  // namespace tern::pm
