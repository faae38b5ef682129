#include "pm/report/cycles.hpp"

namespace tern::pm {
namespace {

// The first rank that holds it up, or null.
template <class Part, class Find>
const RankPicture* obstacle_among(const std::vector<Part>& parts, bool any_will_do, Find find) {
  const RankPicture* first = nullptr;
  for (const Part& part : parts) {
    const RankPicture* const found = find(part);
    if (found == nullptr && any_will_do) return nullptr;
    if (first == nullptr) first = found;
  }
  return first;
}

const RankPicture* obstacle(const WaitGraph& graph, const RankPicture* rank) {
  return obstacle_among(graph.waits.at(rank), true, [&](const Wait& wait) {
    return obstacle_among(wait.demands, wait.any_will_do, [&](std::size_t demand) {
      // A rank is among the senders to its own wildcard, but waits for itself only if alone.
      const std::set<const RankPicture*>& ranks = graph.demands[demand].ranks;
      if (ranks.empty()) return static_cast<const RankPicture*>(nullptr);
      return *std::next(ranks.begin(), *ranks.begin() == rank && ranks.size() > 1 ? 1 : 0);
    });
  });
}

// Takes out those that can go on, and then those that waited only for them. A demand that is met is
// left with no ranks.
void reduce(WaitGraph& graph) {
  std::map<const RankPicture*, std::vector<std::size_t>> demands_on;
  for (std::size_t demand = 0; demand < graph.demands.size(); ++demand) {
    for (const RankPicture* rank : graph.demands[demand].ranks) demands_on[rank].push_back(demand);
  }
  std::vector<Ranks> waiters(graph.demands.size());
  Ranks doubtful;
  for (const auto& [rank, waits] : graph.waits) {
    doubtful.push_back(rank);
    for (const Wait& wait : waits) {
      for (const std::size_t demand : wait.demands) waiters[demand].push_back(rank);
    }
  }

  const auto release = [&](const RankPicture* rank) {
    for (const std::size_t demand : demands_on[rank]) {
      auto& [ranks, any_will_do] = graph.demands[demand];
      if (ranks.erase(rank) == 0) continue;
      if (any_will_do) ranks.clear();
      if (!ranks.empty()) continue;
      doubtful.insert(doubtful.end(), waiters[demand].begin(), waiters[demand].end());
    }
  };
  for (const auto& [rank, demands] : demands_on) {
    if (!graph.waits.contains(rank)) release(rank);
  }
  while (!doubtful.empty()) {
    const RankPicture* const rank = doubtful.back();
    doubtful.pop_back();
    if (!graph.waits.contains(rank) || obstacle(graph, rank) != nullptr) continue;
    graph.waits.erase(rank);
    release(rank);
  }
}

}  // namespace

std::vector<Ranks> find_cycles(WaitGraph graph) {
  reduce(graph);
  std::vector<Ranks> cycles;
  std::set<const RankPicture*> visited;
  for (const auto& [start, waits] : graph.waits) {
    Ranks path;
    const RankPicture* rank = start;
    for (; visited.insert(rank).second; rank = obstacle(graph, rank)) path.push_back(rank);
    path.erase(path.begin(), std::ranges::find(path, rank));
    if (path.empty()) continue;
    std::rotate(path.begin(), std::ranges::min_element(path), path.end());
    cycles.push_back(std::move(path));
  }
  return cycles;
}

}  // namespace tern::pm
