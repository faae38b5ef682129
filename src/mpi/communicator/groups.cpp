// The calls on groups. All are local, and none takes more than n log n steps.
#include <algorithm>
#include <span>

#include "api/group.hpp"
#include "comm/group.hpp"
#include "util/small_vector.hpp"

namespace tern::mpi {
namespace {

[[noreturn, gnu::cold]] void not_a_member(std::int64_t rank, const Group& group,
                                          const char* argument, int index) {
  fail(MPI_ERR_RANK, "{}[{}] names rank {}, but the group has {} members", argument, index, rank,
       group.size());
}

void check_member(std::int64_t rank, const Group& group, const char* argument, int index) {
  if (rank < 0 || rank >= group.size()) not_a_member(rank, group, argument, index);
}

// Distinct ranks of a group, in the order they were added.
class Selection {
 public:
  explicit Selection(const Group& group) : group_(group) {
    std::fill_n(chosen_.extend(group.size()), group.size(), false);
  }

  static Selection of_ranks(const Group& group, int count, const int* ranks) {
    Selection selection(group);
    for (int index = 0; index < count; ++index) selection.add(ranks[index], "ranks", index);
    return selection;
  }

  static Selection of_ranges(const Group& group, int count, const int ranges[][3]) {
    Selection selection(group);
    for (int index = 0; index < count; ++index) {
      const auto [first, last, stride] = ranges[index];
      if (stride == 0 || (stride > 0 ? last < first : last > first)) {
        fail(MPI_ERR_ARG, "ranges[{}] has stride {}, which does not lead from {} to {}", index,
             stride, first, last);
      }
      for (std::int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
        selection.add(rank, "ranges", index);
      }
    }
    return selection;
  }

  static Selection also_in(const Group& group, const Group& other) {
    Selection selection(group);
    const RankFinder in_other(*other.members, group.size());
    for (int rank = 0; rank < group.size(); ++rank) {
      if (in_other(group.members->at(rank)) != MPI_UNDEFINED) selection.take(rank);
    }
    return selection;
  }

  [[nodiscard]] Ref<Group> included() const { return subgroup(ranks_); }

  [[nodiscard]] Ref<Group> excluded() const {
    Ranks rest;
    for (int rank = 0; rank < group_.size(); ++rank) {
      if (!chosen_[rank]) rest.push_back(rank);
    }
    return subgroup(rest);
  }

 private:
  static constexpr std::size_t kMostInline = 64;
  using Ranks = SmallVector<int, kMostInline>;

  void take(int rank) {
    chosen_[rank] = true;
    ranks_.push_back(rank);
  }

  [[gnu::always_inline]] void add(std::int64_t rank, const char* argument, int index) {
    check_member(rank, group_, argument, index);
    if (chosen_[rank]) {
      fail(MPI_ERR_RANK, "{}[{}] names rank {} again; the ranks must be distinct", argument, index,
           rank);
    }
    take(static_cast<int>(rank));
  }

  [[nodiscard]] Ref<Group> subgroup(std::span<const int> ranks) const {
    return Group::of(subset(*group_.members, ranks), group_.session);
  }

  const Group& group_;
  SmallVector<bool, kMostInline> chosen_;
  Ranks ranks_;
};

}  // namespace

void group_size(Group& group, int& size) { size = group.size(); }

void group_rank(Group& group, int& rank) { rank = group.rank(); }

void group_translate_ranks(Group& group1, int n, const int* ranks1, Group& group2, int* ranks2) {
  const RankFinder in_group2(*group2.members, n);
  for (int index = 0; index < n; ++index) {
    const int rank = ranks1[index];
    if (rank != MPI_PROC_NULL) check_member(rank, group1, "ranks1", index);
    ranks2[index] = rank == MPI_PROC_NULL ? rank : in_group2(group1.members->at(rank));
  }
}

void group_compare(Group& group1, Group& group2, int& result) {
  result = compare(*group1.members, *group2.members);
}

void group_union(Group& group1, Group& group2, Ref<Group>& newgroup) {
  newgroup = Group::of(unite(*group1.members, *group2.members),
                       group1.size() > 0 ? group1.session : group2.session);
}

void group_intersection(Group& group1, Group& group2, Ref<Group>& newgroup) {
  newgroup = Selection::also_in(group1, group2).included();
}

void group_difference(Group& group1, Group& group2, Ref<Group>& newgroup) {
  newgroup = Selection::also_in(group1, group2).excluded();
}

void group_incl(Group& group, int n, const int* ranks, Ref<Group>& newgroup) {
  newgroup = Selection::of_ranks(group, n, ranks).included();
}

void group_excl(Group& group, int n, const int* ranks, Ref<Group>& newgroup) {
  newgroup = Selection::of_ranks(group, n, ranks).excluded();
}

void group_range_incl(Group& group, int n, int ranges[][3], Ref<Group>& newgroup) {
  newgroup = Selection::of_ranges(group, n, ranges).included();
}

void group_range_excl(Group& group, int n, int ranges[][3], Ref<Group>& newgroup) {
  newgroup = Selection::of_ranges(group, n, ranges).excluded();
}

// The entry point drops the user's reference, and nothing else is owed.
void group_free(Group& /*group*/) {}

}  // namespace tern::mpi
