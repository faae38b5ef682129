// The hosts that have a proxy, and the placing of a job's ranks on them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "pm/coordinator/job.hpp"

namespace tern::pm {

class Cluster {
 public:
  Cluster(const Options& options, LocalProxy local);

  // Fills job.ranks, starting proxies as needed, or returns false while a host that it awaits has
  // yet to count its cores. A spawn begins `busy` slots into the default list.
  bool place(Job& job, int busy);
  [[nodiscard]] bool awaits(const Job& job, const Site& site) const;

  // By Host::key. A site that is taken out is started afresh if it is needed again.
  std::map<std::string, std::shared_ptr<Site>>& sites() noexcept { return sites_; }

 private:
  const std::shared_ptr<Site>& site_for(const Host& host);
  std::optional<HostList> with_slots(HostList hosts, bool spawned, bool slots_matter);

  const Options& options_;
  RankLayout layout_;
  std::map<std::string, std::shared_ptr<Site>> sites_;
  std::map<std::string, std::string> site_keys_;  // by Host::key, since this host has many names
  int universe_size_ = 0;
};

}  // namespace tern::pm
