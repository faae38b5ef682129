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

// The next level within a group of one node, or null if it is an innermost one.
std::unique_ptr<Grouping> divide(const Grouping& outer, int own_rank,
                                 const Hierarchy::LocalityOf& locality_of) {
  const std::span<const int> members = outer.own_members();
  const auto size = static_cast<int>(members.size());
  if (size <= ch3::Locality::kMostUndivided) return nullptr;
  const int own = outer.index_in_group(own_rank);
  const auto by = [&](const auto& number_of) {
    return std::make_unique<Grouping>(
        size,
        [&](int member) {
          return ch3::Node{0, number_of(member)};
        },
        own, members.data());
  };
  // A member that is not bound knows the answer without waiting for the others to start.
  const auto is_bound = [&](int rank) {
    const ch3::Locality locality = locality_of(rank);
    return locality.numa != 0 || locality.l3 != 0;
  };
  const bool all_bound = is_bound(members[own]) && std::ranges::all_of(members, is_bound);
  std::unique_ptr<Grouping> level;
  for (const auto domain : {&ch3::Locality::numa, &ch3::Locality::l3}) {
    if (!all_bound) break;
    level = by([&](int member) { return locality_of(members[member]).*domain; });
    // A level of mostly single ranks would add steps and save none.
    if (level->groups() > 1 && 2 * level->groups() <= size) break;
    level.reset();
  }
  if (!level) {
    const int shares = (size + Grouping::kLargestGroup - 1) / Grouping::kLargestGroup;
    if (shares == 1) return nullptr;
    level = by([&](int member) { return static_cast<int>(std::int64_t{member} * shares / size); });
  }
  level->inner = divide(*level, own, locality_of);
  return level;
}

}  // namespace

Hierarchy::Hierarchy(int size, const Grouping::NodeOf& node_of, const LocalityOf& locality_of,
                     int own_rank) {
  auto nodes = std::make_unique<Grouping>(size, node_of, own_rank);
  nodes->inner = divide(*nodes, own_rank, locality_of);
  if (nodes->groups() == 1) {
    outermost = std::move(nodes->inner);
    one_group = outermost == nullptr;
  } else if (nodes->groups() < size) {
    outermost = std::move(nodes);
  }
}

Grouping::Grouping(int size, const NodeOf& node_of, int own_rank, const int* addresses) {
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
  const auto address_at = [&](int place) {
    const int rank = in_rank_order() ? place : order_[place];
    return addresses == nullptr ? rank : addresses[rank];
  };

  int place = 0;
  for (auto run = runs.begin(); run != runs.end();) {
    starts_.push_back(place);
    leaders_.push_back(address_at(place));
    for (const int node = run->node; run != runs.end() && run->node == node; ++run) {
      place += run->count;
    }
    largest_ = std::max(largest_, place - starts_.back());
  }
  starts_.push_back(size);

  own_group_ = group_of(own_rank);
  for (place = start(own_group_); place < start(own_group_ + 1); ++place) {
    own_members_.push_back(address_at(place));
  }
}

int Grouping::group_of(int rank) const noexcept {
  const auto next = std::upper_bound(starts_.begin(), starts_.end(), place_of(rank));
  return static_cast<int>(next - starts_.begin()) - 1;
}

}  // namespace tern::coll
