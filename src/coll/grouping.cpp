#include "coll/grouping.hpp"

#include <algorithm>
#include <map>

namespace tern::coll {

Grouping::Grouping(std::span<const ch3::Node> nodes, int own_rank) {
  std::map<ch3::Node, std::size_t> numbers;
  std::vector<std::vector<int>> ranks_by_node;
  for (int rank = 0; rank < std::ssize(nodes); ++rank) {
    const auto [entry, added] = numbers.try_emplace(nodes[rank], numbers.size());
    if (added) ranks_by_node.emplace_back();
    ranks_by_node[entry->second].push_back(rank);
  }

  std::vector<int> order;
  order.reserve(nodes.size());
  for (const std::vector<int>& ranks : ranks_by_node) {
    const std::size_t shares = (ranks.size() + kLargestGroup - 1) / kLargestGroup;
    for (std::size_t share = 0; share < shares; ++share) {
      const std::size_t first = share * ranks.size() / shares;
      starts_.push_back(static_cast<int>(order.size() + first));
      leaders_.push_back(ranks[first]);
    }
    order.insert(order.end(), ranks.begin(), ranks.end());
  }
  starts_.push_back(static_cast<int>(order.size()));

  if (!std::is_sorted(order.begin(), order.end())) {
    order_ = order;
    places_.resize(order.size());
    for (int place = 0; place < std::ssize(order); ++place) places_[order[place]] = place;
  }
  own_group_ = group_of(own_rank);
  own_members_.assign(order.begin() + start(own_group_), order.begin() + start(own_group_ + 1));
}

int Grouping::group_of(int rank) const noexcept {
  const auto next = std::upper_bound(starts_.begin(), starts_.end(), place_of(rank));
  return static_cast<int>(next - starts_.begin()) - 1;
}

}  // namespace tern::coll
