#include "mpi/topology/common.hpp"

#include "api/topology.hpp"
#include "mpi/communicator/construct.hpp"

namespace tern::mpi {

const Topology& topology_of(const Comm& comm, int kind) {
  if (comm.topology && comm.topology->kind == kind) return *comm.topology;
  if (kind == MPI_CART) {
    fail(MPI_ERR_TOPOLOGY, "comm has no Cartesian topology; make one with MPI_Cart_create");
  }
  if (kind == MPI_GRAPH) {
    fail(MPI_ERR_TOPOLOGY, "comm has no graph topology; make one with MPI_Graph_create");
  }
  fail(MPI_ERR_TOPOLOGY, "comm has no distributed graph; make one with MPI_Dist_graph_create");
}

std::vector<int> checked_neighbour_list(const int* ranks, Count count, int nodes,
                                        const char* argument) {
  check_array(ranks, count, argument);
  for (Count index = 0; index < count; ++index) {
    if ((ranks[index] >= 0 && ranks[index] < nodes) || ranks[index] == MPI_PROC_NULL) continue;
    fail(MPI_ERR_RANK, "{}[{}] is {}; it must be 0 to {}, or MPI_PROC_NULL", argument, index,
         ranks[index], nodes - 1);
  }
  return {ranks, ranks + count};
}

int mapped_rank(const Comm& comm, Count nodes) {
  check_intracommunicator(comm, "the communicator");
  if (nodes > comm.size()) {
    fail(MPI_ERR_ARG, "the topology needs at least {} processes, but the communicator has {}",
         nodes, comm.size());
  }
  return comm.rank() < nodes ? comm.rank() : MPI_UNDEFINED;
}

Ref<Comm> leading_ranks(Comm& parent, Count nodes) {
  const bool inside = mapped_rank(parent, nodes) != MPI_UNDEFINED;
  if (nodes == parent.size()) return clone(parent);
  return split(parent, inside ? std::optional(Color{}) : std::nullopt, 0);
}

void topo_test(Comm& comm, int& status) {
  status = comm.topology ? comm.topology->kind : MPI_UNDEFINED;
}

}  // namespace tern::mpi
