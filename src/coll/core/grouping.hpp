// How a communicator's processes fall into groups that share memory. A group is a node's members,
// or an even share of them if there are many. Every member works out the same groups unaided.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "mpid/ch3/process.hpp"

namespace tern::coll {

class Grouping {
 public:
  // In a group everyone reads everyone, which stops paying at about this size.
  static constexpr int kLargestGroup = 16;

  using NodeOf = std::function<ch3::Node(int rank)>;
  Grouping(int size, const NodeOf& node_of, int own_rank);

  [[nodiscard]] int groups() const noexcept { return static_cast<int>(leaders_.size()); }
  // Each group's first member.
  [[nodiscard]] std::span<const int> leaders() const noexcept { return leaders_; }
  [[nodiscard]] int own_group() const noexcept { return own_group_; }
  [[nodiscard]] int group_of(int rank) const noexcept;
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
};

}  // namespace tern::coll
