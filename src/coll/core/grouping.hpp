// How a communicator's processes fall into groups, level within level: by node, then by NUMA node
// and by L3 cache, and last into even shares. Every member works out the same groups unaided.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "mpid/ch3/process.hpp"

namespace tern::coll {

// One level. Its ranks are those of the team that it divides.
class Grouping {
 public:
  // In an innermost group everyone reads everyone, which stops paying at about this size.
  static constexpr int kLargestGroup = 16;

  using NodeOf = std::function<ch3::Node(int rank)>;
  // `addresses` are those ranks' in the communicator, unless they are the same.
  Grouping(int size, const NodeOf& node_of, int own_rank, const int* addresses = nullptr);

  [[nodiscard]] int groups() const noexcept { return static_cast<int>(leaders_.size()); }
  [[nodiscard]] int largest() const noexcept { return largest_; }
  // The address of each group's first member.
  [[nodiscard]] std::span<const int> leaders() const noexcept { return leaders_; }
  [[nodiscard]] int own_group() const noexcept { return own_group_; }
  [[nodiscard]] int group_of(int rank) const noexcept;
  // By address.
  [[nodiscard]] std::span<const int> own_members() const noexcept { return own_members_; }

  // All ranks, group after group, and ascending in each. Null if that is rank order, as it usually
  // is: a grouping then keeps nothing for each rank.
  [[nodiscard]] const int* order() const noexcept {
    return in_rank_order() ? nullptr : order_.data();
  }
  [[nodiscard]] bool in_rank_order() const noexcept { return order_.empty(); }
  // Where a group begins in that order; for groups(), the number of ranks.
  [[nodiscard]] int start(int group) const noexcept { return starts_[group]; }
  [[nodiscard]] int index_in_group(int rank) const noexcept {
    return place_of(rank) - start(group_of(rank));
  }

  std::unique_ptr<Grouping> inner;  // of this process's group, unless that is an innermost one

 private:
  [[nodiscard]] int place_of(int rank) const noexcept {
    return in_rank_order() ? rank : places_[rank];
  }

  std::vector<int> order_;
  std::vector<int> places_;  // the inverse of order_
  std::vector<int> starts_;
  std::vector<int> leaders_;
  std::vector<int> own_members_;
  int own_group_;
  int largest_ = 0;
};

struct Hierarchy {
  using LocalityOf = std::function<ch3::Locality(int rank)>;
  // It asks for localities only on this process's node.
  Hierarchy(int size, const Grouping::NodeOf& node_of, const LocalityOf& locality_of, int own_rank);

  std::unique_ptr<Grouping> outermost;  // null if there is one group, or one for each rank
  bool one_group = false;
};

}  // namespace tern::coll
