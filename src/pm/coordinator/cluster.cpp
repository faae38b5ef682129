#include "pm/coordinator/cluster.hpp"

#include <algorithm>

#include "util/error.hpp"

namespace tern::pm {
namespace {

constexpr const char* kThisHost = "";

}  // namespace

Cluster::Cluster(const Options& options, LocalProxy local)
    : options_(options), layout_(options.layout), universe_size_(options.universe_size) {
  sites_[kThisHost] = std::make_shared<Site>(std::move(local));
}

const std::shared_ptr<Site>& Cluster::site_for(const Host& host) {
  const auto [entry, is_new] = site_keys_.try_emplace(host.key());
  if (is_new) entry->second = is_this_host(host) ? kThisHost : host.key();
  const std::string& key = entry->second;
  if (!sites_.contains(key)) sites_.emplace(key, std::make_shared<Site>(host, options_));
  return sites_.at(key);
}

bool Cluster::awaits(const Job& job, const Site& site) const {
  const auto is_there = [&](const Host& host) {
    const auto key = site_keys_.find(host.key());
    const auto found = key == site_keys_.end() ? sites_.end() : sites_.find(key->second);
    return found != sites_.end() && found->second.get() == &site;
  };
  return job.ranks.empty() && std::ranges::any_of(job.apps, [&](const App& app) {
           return std::ranges::any_of(app.hosts.empty() ? options_.hosts : app.hosts, is_there);
         });
}

std::optional<HostList> Cluster::with_slots(HostList hosts, bool spawned, bool slots_matter) {
  bool known = true;
  const auto count = [&](const Host& host, Domain kind) {
    if (kind == Domain::machine || !slots_matter) return 1;
    const std::optional<int> answer = site_for(host)->count(kind);
    known = known && answer;
    return answer.value_or(1);
  };
  for (Host& host : hosts) {
    if (options_.ranks_per_host > 0 && !spawned) {
      host.slots = options_.ranks_per_host;
    } else if (layout_.ranks_per_domain > 0 && !spawned) {
      const std::int64_t slots =
          std::int64_t{layout_.ranks_per_domain} * count(host, layout_.across);
      host.slots = static_cast<int>(std::min<std::int64_t>(slots, kMostRanks));
    } else if (host.slots == Host::kAllCores) {
      host.slots = std::max(count(host, layout_.cpu) / layout_.cpus_per_rank, 1);
    }
  }
  if (!known) return std::nullopt;
  return hosts;
}

bool Cluster::place(Job& job, int busy) {
  const bool spawned = job.number > 0;
  // Counting cores means loading hwloc, which "-n 4" on this host has no need of.
  const bool slots_matter = options_.hosts_given || !layout_.may_oversubscribe ||
                            (!spawned && std::ranges::count(job.apps, 0, &App::count) > 0);
  std::map<std::size_t, Placer> placers;  // by app; the default list's comes after them
  const std::size_t by_default = job.apps.size();
  bool known = true;
  for (std::size_t app = 0; app < job.apps.size(); ++app) {
    const bool own = !job.apps[app].hosts.empty();
    if (!own && placers.contains(by_default)) continue;
    std::optional<HostList> hosts =
        with_slots(own ? job.apps[app].hosts : options_.hosts, spawned && own, own || slots_matter);
    known = known && hosts;
    if (hosts) placers.try_emplace(own ? app : by_default, std::move(*hosts), layout_);
  }
  if (!known) return false;

  if (const auto shared = placers.find(by_default); shared != placers.end()) {
    for (int skipped = 0; skipped < busy % shared->second.slots(); ++skipped) shared->second.next();
  }
  std::vector<std::pair<const Host*, int>> places;  // with the app
  for (std::size_t app = 0; app < job.apps.size(); ++app) {
    Placer& placer = placers.at(placers.contains(app) ? app : by_default);
    int count = job.apps[app].count;
    if (count == 0 && !spawned) count = job.apps.size() > 1 ? 1 : placer.slots();
    if (places.size() + count > kMostRanks)
      fail(MPI_ERR_ARG, "a job has at most {} ranks", kMostRanks);
    for (int i = 0; i < count; ++i) places.emplace_back(&placer.next(), app);
  }
  if (places.empty()) fail(MPI_ERR_ARG, "no process was asked for");
  std::vector<RankState> ranks;
  ranks.reserve(places.size());
  for (const auto& [host, app] : places) ranks.push_back({site_for(*host), app});
  job.ranks = std::move(ranks);

  if (universe_size_ == 0) {
    std::int64_t slots = options_.hosts_given ? 0 : std::ssize(bound_cpus());
    for (const auto& [app, placer] : placers) slots += options_.hosts_given ? placer.slots() : 0;
    universe_size_ =
        static_cast<int>(std::clamp<std::int64_t>(slots, spawned ? 1 : job.size(), kMostRanks));
  }
  // Unless the user has set it, a universe holds at least the processes that are running in it.
  job.universe_size =
      options_.universe_size != 0 ? universe_size_ : std::max(universe_size_, busy + job.size());
  return true;
}

}  // namespace tern::pm
