// What a process can learn of a communicator, or change in it, without the others.
#include <algorithm>

#include "api/communicator.hpp"
#include "comm/group.hpp"
#include "mpi/arguments/names.hpp"

namespace tern::mpi {

void comm_size(Comm& comm, int& size) { size = comm.size(); }

void comm_rank(Comm& comm, int& rank) { rank = comm.rank(); }

void comm_group(Comm& comm, Ref<Group>& group) {
  if (!comm.group) comm.group = Group::of(comm.members, comm.session);
  group = comm.group;
}

void comm_test_inter(Comm& comm, bool& flag) { flag = comm.is_inter(); }

void comm_remote_size(Comm& comm, int& size) {
  check_intercommunicator(comm, "comm");
  size = comm.peer_count();
}

void comm_remote_group(Comm& comm, Ref<Group>& group) {
  check_intercommunicator(comm, "comm");
  group = Group::of(&comm.destinations(), comm.session);
}

void comm_compare(Comm& comm1, Comm& comm2, int& result) {
  static_assert(MPI_IDENT < MPI_CONGRUENT && MPI_CONGRUENT < MPI_SIMILAR &&
                MPI_SIMILAR < MPI_UNEQUAL);
  if (&comm1 == &comm2) {
    result = MPI_IDENT;
  } else if (comm1.is_inter() != comm2.is_inter()) {
    result = MPI_UNEQUAL;
  } else {
    result = std::max<int>(MPI_CONGRUENT, compare(*comm1.members, *comm2.members));
    if (comm1.is_inter()) {
      result = std::max(result, compare(comm1.destinations(), comm2.destinations()));
    }
  }
}

void comm_get_name(Comm* comm, std::string& comm_name) {
  comm_name = comm == nullptr ? "MPI_COMM_NULL" : comm->name;
}

void comm_set_name(Comm& comm, std::string_view comm_name) { comm.name = object_name(comm_name); }

}  // namespace tern::mpi
