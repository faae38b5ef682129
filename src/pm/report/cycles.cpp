#include "pm/report/cycles.hpp"

#include <set>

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

const RankPicture* obstacle(const WaitGraph& stuck, const std::vector<Wait>& waits) {
  return obstacle_among(waits, true, [&](const Wait& wait) {
    return obstacle_among(wait.demands, wait.any_will_do, [&](const Demand& demand) {
      return obstacle_among(demand.ranks, demand.any_will_do, [&](const RankPicture* rank) {
        return stuck.contains(rank) ? rank : nullptr;
      });
    });
  });
}

// Takes out those that can go on, and then those that waited only for them.
void reduce(WaitGraph& graph) {
  std::multimap<const RankPicture*, const RankPicture*> dependents;
  Ranks doubtful;
  for (const auto& [rank, waits] : graph) {
    doubtful.push_back(rank);
    for (const Wait& wait : waits) {
      for (const Demand& demand : wait.demands) {
        for (const RankPicture* awaited : demand.ranks) dependents.emplace(awaited, rank);
      }
    }
  }
  while (!doubtful.empty()) {
    const auto entry = graph.find(doubtful.back());
    doubtful.pop_back();
    if (entry == graph.end() || obstacle(graph, entry->second) != nullptr) continue;
    const auto [first, last] = dependents.equal_range(entry->first);
    for (auto each = first; each != last; ++each) doubtful.push_back(each->second);
    graph.erase(entry);
  }
}

}  // namespace

std::vector<Ranks> find_cycles(WaitGraph graph) {
  reduce(graph);
  std::vector<Ranks> cycles;
  std::set<const RankPicture*> visited;
  for (const auto& [start, waits] : graph) {
    Ranks path;
    const RankPicture* rank = start;
    for (; visited.insert(rank).second; rank = obstacle(graph, graph.at(rank)))
      path.push_back(rank);
    path.erase(path.begin(), std::ranges::find(path, rank));
    if (path.empty()) continue;
    std::rotate(path.begin(), std::ranges::min_element(path), path.end());
    cycles.push_back(std::move(path));
  }
  return cycles;
}

}  // namespace tern::pm
