#include "coll/grouping.hpp"

#include <algorithm>
#include <map>

namespace tern::coll {

Grouping::Grouping(std::span<const ch3::Node> nodes, int own_rank) : places_(nodes.size()) {
  std::map<ch3::Node, std::size_t> numbers;
  std::vector<std::vector<int>> ranks_by_node;
  for (int rank = 0; rank < std::ssize(nodes); ++rank) {
    const auto [entry, added] = numbers.try_emplace(nodes[rank], numbers.size());
    if (added) ranks_by_node.emplace_back();
    ranks_by_node[entry->second].push_back(rank);
  }

  order_.reserve(nodes.size());
  for (const std::vector<int>& ranks : ranks_by_node) {
    const std::size_t shares = (ranks.size() + kLargestGroup - 1) / kLargestGroup;
    for (std::size_t share = 0; share < shares; ++share) {
      const std::size_t first = share * ranks.size() / shares;
      starts_.push_back(static_cast<int>(order_.size() + first));
      leaders_.push_back(ranks[first]);
    }
    order_.insert(order_.end(), ranks.begin(), ranks.end());
  }
  starts_.push_back(static_cast<int>(order_.size()));

  for (int place = 0; place < std::ssize(order_); ++place) places_[order_[place]] = place;
  own_group_ = group_of(own_rank);
  in_rank_order_ = std::is_sorted(order_.begin(), order_.end());
}

int Grouping::group_of(int rank) const noexcept {
  const auto next = std::upper_bound(starts_.begin(), starts_.end(), places_[rank]);
  return static_cast<int>(next - starts_.begin()) - 1;
}

}  // namespace tern::coll
