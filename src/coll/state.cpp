#include "coll/state.hpp"

namespace tern::coll {

void check_finished(const Comm& comm) {
  if (comm.peer_count() > 0) return;
  fail(MPI_ERR_COMM, "the communicator is still being made; complete its MPI_Comm_idup first");
}

State::State(Comm& comm)
    : Series(comm),
      blocking_lane(comm, *this),
      nonblocking_lane(comm, Schedule::Use::once),
      hierarchy_(
          comm.size(), [&](int rank) { return ch3::node_of(comm.members->at(rank)); },
          [&](int rank) { return ch3::locality_of(comm.members->at(rank)); }, comm.rank()),
      rank_(comm.rank()),
      size_(comm.size()) {
  check_finished(comm);
}

Team State::team(Steps& steps, Lane* lane) const noexcept {
  Team all{steps, rank_, size_};
  all.one_group = hierarchy_.one_group;
  all.levels = hierarchy_.outermost.get();
  all.shared = lane;
  return all;
}

}  // namespace tern::coll
