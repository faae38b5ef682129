// What the three kinds of topology share. None of them reorders ranks.
#pragma once

#include <algorithm>
#include <span>

#include "comm/comm.hpp"
#include "datatype/datatype.hpp"

namespace tern::mpi {

// Throws unless the communicator has a topology of that kind.
const Topology& topology_of(const Comm& comm, int kind);

// Each is below `nodes`, or is MPI_PROC_NULL.
std::vector<int> checked_neighbour_list(const int* ranks, Count count, int nodes,
                                        const char* argument);

// This process's rank in a topology of so many nodes, or MPI_UNDEFINED. Throws if the communicator
// cannot hold it.
int mapped_rank(const Comm& comm, Count nodes);

// Collective. A communicator of the first `nodes` ranks; null on the others.
Ref<Comm> leading_ranks(Comm& parent, Count nodes);

inline void copy_at_most(std::span<const int> values, int room, int* to) {
  std::copy_n(values.begin(), std::min<std::size_t>(values.size(), room), to);
}

}  // namespace tern::mpi
