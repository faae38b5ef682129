#include "comm/group.hpp"

#include <algorithm>

#include "util/small_vector.hpp"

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

int compare(const ch3::RankMap& one, const ch3::RankMap& other) {
  if (&one == &other) return MPI_IDENT;
  if (one.size() != other.size()) return MPI_UNEQUAL;
  int result = MPI_IDENT;
  for (int rank = 0; rank < one.size(); ++rank) {
    if (one.at(rank) == other.at(rank)) continue;
    if (other.rank_of(one.at(rank)) == MPI_UNDEFINED) return MPI_UNEQUAL;
    result = MPI_SIMILAR;
  }
  return result;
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
  for (int rank = 0; rank < second.size(); ++rank) {
    if (first.rank_of(second.at(rank)) == MPI_UNDEFINED) members.push_back(second.at(rank));
  }
  return std::ssize(members) == first.size() ? &first : map_of(members);
}

}  // namespace tern
