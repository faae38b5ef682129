#include "comm/group.hpp"

#include <vector>

namespace tern {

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

Ref<ch3::RankMap> subset(const ch3::RankMap& whole, std::span<const int> ranks) {
  if (ranks.empty()) return Group::empty().members;
  std::vector<ch3::Process> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(whole.at(rank));
  return make_ref<ch3::RankMap>(members);
}

Ref<ch3::RankMap> unite(const ch3::RankMap& first, const ch3::RankMap& second) {
  std::vector<ch3::Process> members;
  members.reserve(first.size());
  for (int rank = 0; rank < first.size(); ++rank) members.push_back(first.at(rank));
  for (int rank = 0; rank < second.size(); ++rank) {
    if (first.rank_of(second.at(rank)) == MPI_UNDEFINED) members.push_back(second.at(rank));
  }
  if (members.empty()) return Group::empty().members;
  return make_ref<ch3::RankMap>(members);
}

}  // namespace tern
