// The constructors that are collective over a parent, apart from splitting by hardware.
#include "mpi/communicator/construct.hpp"

#include <algorithm>

#include "api/communicator.hpp"
#include "comm/group.hpp"
#include "mpi/communicator/draft.hpp"
#include "util/small_vector.hpp"

namespace tern::mpi {
namespace {

struct Choice {
  Color color;
  std::int64_t has_color = 0;
  int key = 0;
  ContextIds ids;
};

// The processes that chose that color, by key and then by rank.
Side side_of(const Color& color, ch3::RankMap& members, const std::vector<Choice>& choices) {
  SmallVector<int, 64> ranks;
  for (int rank = 0; rank < static_cast<int>(choices.size()); ++rank) {
    if (choices[rank].has_color != 0 && choices[rank].color == color) ranks.push_back(rank);
  }
  std::sort(ranks.begin(), ranks.end(), [&](int one, int other) {
    return std::pair(choices[one].key, one) < std::pair(choices[other].key, other);
  });
  Side side{subset(members, ranks), {}};
  side.ids.reserve(ranks.size());
  for (const int rank : ranks) side.ids.push_back(choices[rank].ids);
  return side;
}

}  // namespace

Ref<Comm> split(Comm& parent, std::optional<Color> color, int key) {
  if (!color) {
    collect(parent, Choice{});
    return nullptr;
  }
  Draft draft(parent);
  const Records<Choice> all = collect(parent, Choice{*color, 1, key, draft.ids()});
  const Side local = side_of(*color, *parent.members, all.local);
  const Side remote = side_of(*color, parent.destinations(), all.remote);
  if (parent.is_inter() && remote.ids.empty()) return nullptr;
  return draft.finish(local, local.members->rank_of(ch3::self()), remote);
}

void check_subgroup(const Group& group, const Comm& comm) {
  const RankFinder in_comm(*comm.members, group.size());
  for (int rank = 0; rank < group.size(); ++rank) {
    if (in_comm(group.members->at(rank)) != MPI_UNDEFINED) continue;
    fail(MPI_ERR_GROUP, "rank {} of the group is not in the communicator; give a subgroup of it",
         rank);
  }
}

void comm_split(Comm& comm, int color, int key, Ref<Comm>& newcomm) {
  if (color < 0 && color != MPI_UNDEFINED) {
    fail(MPI_ERR_ARG, "color is {}; it must be at least 0, or MPI_UNDEFINED", color);
  }
  newcomm = split(comm, color == MPI_UNDEFINED ? std::nullopt : std::optional(Color{color}), key);
}

void comm_create(Comm& comm, Group& group, Ref<Comm>& newcomm) {
  const Ref<Group> kept(&group);
  const int rank = group.rank();
  std::optional<Color> color;
  if (rank != MPI_UNDEFINED) {
    // An intracommunicator may be given disjoint groups, which their first members tell apart.
    color = Color{comm.is_inter() ? 0 : comm.members->rank_of(group.members->at(0))};
  }
  // The checks come after the exchange, so that one process's mistake leaves no other waiting.
  newcomm = split(comm, color, rank);
  check_subgroup(group, comm);
  if (newcomm && compare(*newcomm->members, *group.members) != MPI_IDENT) {
    fail(MPI_ERR_GROUP, "the members of the group gave different groups; they must all give it");
  }
}

void intercomm_merge(Comm& intercomm, bool high, Ref<Comm>& newintracomm) {
  check_intercommunicator(intercomm, "intercomm");
  struct Wish {
    ContextIds ids;
    int high;
  };
  // Making the intercommunicator introduced the two groups to each other, so no cards are needed.
  Draft draft(Draft::Kind::intra, intercomm);
  const Records<Wish> all = collect(intercomm, Wish{draft.ids(), high ? 1 : 0});
  const bool local_first =
      all.local[0].high == all.remote[0].high ? intercomm.is_low_group : all.local[0].high == 0;
  Side merged{local_first ? unite(*intercomm.members, intercomm.destinations())
                          : unite(intercomm.destinations(), *intercomm.members),
              {}};
  for (const bool is_local : {local_first, !local_first}) {
    for (const Wish& wish : is_local ? all.local : all.remote) {
      merged.ids.push_back(wish.ids);
    }
  }
  newintracomm =
      draft.finish(merged, intercomm.rank() + (local_first ? 0 : intercomm.peer_count()));
}

}  // namespace tern::mpi
