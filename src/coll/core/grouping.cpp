#include "coll/core/grouping.hpp"

#include <algorithm>
#include <map>

namespace tern::coll {

namespace {

// Consecutive ranks on one node. Nodes are numbered in the order of their first ranks.
struct Run {
  int node;
  int first;
  int count;
};

std::vector<Run> runs_of(int size, const Grouping::NodeOf& node_of) {
  std::map<ch3::Node, int> numbers;
  std::vector<Run> runs;
  ch3::Node last{};
  for (int rank = 0; rank < size; ++rank) {
    const ch3::Node node = node_of(rank);
    if (rank == 0 || node != last) {
      runs.push_back({numbers.try_emplace(node, numbers.size()).first->second, rank, 0});
    }
    last = node;
    ++runs.back().count;
  }
  return runs;
}

}  // namespace

Grouping::Grouping(int size, const NodeOf& node_of, int own_rank) {
  std::vector<Run> runs = runs_of(size, node_of);
  if (!std::ranges::is_sorted(runs, {}, &Run::node)) {
    std::ranges::stable_sort(runs, {}, &Run::node);
    order_.reserve(size);
    places_.resize(size);
    for (const Run& run : runs) {
      for (int rank = run.first; rank < run.first + run.count; ++rank) {
        places_[rank] = static_cast<int>(order_.size());
        order_.push_back(rank);
      }
    }
  }
  const auto rank_at = [&](int place) { return in_rank_order() ? place : order_[place]; };

  int place = 0;
  for (auto run = runs.begin(); run != runs.end();) {
    std::int64_t ranks = 0;
    for (const int node = run->node; run != runs.end() && run->node == node; ++run) {
      ranks += run->count;
    }
    const std::int64_t shares = (ranks + kLargestGroup - 1) / kLargestGroup;
    for (std::int64_t share = 0; share < shares; ++share) {
      starts_.push_back(place + static_cast<int>(share * ranks / shares));
      leaders_.push_back(rank_at(starts_.back()));
    }
    place += static_cast<int>(ranks);
  }
  starts_.push_back(size);

  own_group_ = group_of(own_rank);
  for (place = start(own_group_); place < start(own_group_ + 1); ++place) {
    own_members_.push_back(rank_at(place));
  }
}

int Grouping::group_of(int rank) const noexcept {
  const auto next = std::upper_bound(starts_.begin(), starts_.end(), place_of(rank));
  return static_cast<int>(next - starts_.begin()) - 1;
}

}  // namespace tern::coll
