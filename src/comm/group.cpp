#include "comm/group.hpp"

#include <algorithm>

namespace tern {
namespace {

using Members = SmallVector<ch3::Process, 64>;

struct RecycledRankMap final : ch3::RankMap, Recycled {
  using RankMap::RankMap;
};

Ref<ch3::RankMap> map_of(const Members& members) {
  if (members.empty()) return Group::empty().members;
  return make_ref<RecycledRankMap>(members);
}

}  // namespace

Group& Group::empty() {
  static Group* const instance = [] {
    auto* group = new Group(make_ref<ch3::RankMap>(ch3::own_job(), 0, 0, 1), nullptr);
    group->retain();
    group->predefine(MPI_GROUP_EMPTY);
    return group;
  }();
  return *instance;
}

Ref<Group> Group::of(Ref<ch3::RankMap> members, Ref<Session> session) {
  if (members->size() == 0) return &empty();
  return make_ref<Group>(std::move(members), std::move(session));
}

RankFinder::RankFinder(const ch3::RankMap& map, int searches) : map_(map) {
  constexpr int kFewestSearches = 4;
  constexpr int kEntriesForASearch = 4;
  if (searches < kFewestSearches || !map.within_own_job()) return;
  const int entries = ch3::own_job_size();
  if (entries / kEntriesForASearch > searches) return;
  job_ = &ch3::own_job();
  int* const ranks = ranks_.extend(entries);
  std::fill_n(ranks, entries, MPI_UNDEFINED);
  for (int rank = 0; rank < map.size(); ++rank) ranks[map.at(rank).rank] = rank;
}

int compare(const ch3::RankMap& one, const ch3::RankMap& other) {
  if (&one == &other) return MPI_IDENT;
  if (one.size() != other.size()) return MPI_UNEQUAL;
  int rank = 0;
  while (rank < one.size() && one.at(rank) == other.at(rank)) ++rank;
  if (rank == one.size()) return MPI_IDENT;
  for (const RankFinder in_other(other, one.size() - rank); rank < one.size(); ++rank) {
    if (in_other(one.at(rank)) == MPI_UNDEFINED) return MPI_UNEQUAL;
  }
  return MPI_SIMILAR;
}

Ref<ch3::RankMap> subset(ch3::RankMap& whole, std::span<const int> ranks) {
  if (std::ssize(ranks) == whole.size() && std::is_sorted(ranks.begin(), ranks.end()))
    return &whole;
  Members members;
  std::transform(ranks.begin(), ranks.end(), members.extend(ranks.size()),
                 [&](int rank) { return whole.at(rank); });
  return map_of(members);
}

Ref<ch3::RankMap> unite(ch3::RankMap& first, const ch3::RankMap& second) {
  Members members;
  for (int rank = 0; rank < first.size(); ++rank) members.push_back(first.at(rank));
  const RankFinder in_first(first, second.size());
  for (int rank = 0; rank < second.size(); ++rank) {
    if (in_first(second.at(rank)) == MPI_UNDEFINED) members.push_back(second.at(rank));
  }
  return std::ssize(members) == first.size() ? &first : map_of(members);
}

}  // namespace tern
