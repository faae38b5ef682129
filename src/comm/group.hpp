// A group: a rank map with a handle. Groups and communicators share rank maps, which never change.
#pragma once

#include <optional>
#include <utility>

#include "comm/session.hpp"
#include "mpid/ch3/process.hpp"
#include "mpid/job/rank_map.hpp"
#include "util/recycled.hpp"
#include "util/small_vector.hpp"

namespace tern {

class Group : public Counted, public Handled<Group, MPI_GROUP_NULL>, public Recycled {
 public:
  Group(Ref<ch3::RankMap> members, Ref<Session> session) noexcept
      : members(std::move(members)), session(std::move(session)) {}

  // MPI_GROUP_EMPTY, which exists from the first call until exit.
  static Group& empty();
  // A new group, or MPI_GROUP_EMPTY if there are no members.
  static Ref<Group> of(Ref<ch3::RankMap> members, Ref<Session> session);

  [[nodiscard]] int size() const noexcept { return members->size(); }
  // MPI_UNDEFINED if this process is no member.
  [[nodiscard]] int rank() const {
    if (!rank_) rank_ = members->rank_of(ch3::self());
    return *rank_;
  }

  const Ref<ch3::RankMap> members;
  const Ref<Session> session;  // null in the world model

 private:
  mutable std::optional<int> rank_;
};

// RankMap::rank_of, for that many processes in a row. Where they are enough to pay for it, it makes
// a table by rank in the job.
class RankFinder {
 public:
  RankFinder(const ch3::RankMap& map, int searches);

  int operator()(ch3::Process process) const {
    if (job_ == nullptr) return map_.rank_of(process);
    return process.job == job_ ? ranks_[process.rank] : MPI_UNDEFINED;
  }

 private:
  const ch3::RankMap& map_;
  const ch3::Job* job_ = nullptr;  // of all members, if there is a table
  SmallVector<int, 128> ranks_;
};

// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(const ch3::RankMap& one, const ch3::RankMap& other);

// The members at those distinct ranks, in that order. Where that is `whole` it is shared, as is
// `first` below.
Ref<ch3::RankMap> subset(ch3::RankMap& whole, std::span<const int> ranks);

// The members of `first`, then those of `second` that are not among them.
Ref<ch3::RankMap> unite(ch3::RankMap& first, const ch3::RankMap& second);

}  // namespace tern
