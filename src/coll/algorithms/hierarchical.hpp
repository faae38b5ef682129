// Collectives within each group, which may have levels of its own, and between the groups' leaders.
// So only one process of a node uses the network. The team must have `levels`.
#pragma once

#include "coll/algorithms/algorithms.hpp"

namespace tern::coll {

// `perform` carries out each level's collective, by an algorithm of its choice, and awaits it.
using Hierarchical = void(const Team& team, const Call& call, Algorithm& perform);

Hierarchical barrier_hierarchical, bcast_hierarchical, reduce_hierarchical, allreduce_hierarchical,
    allgather_hierarchical, alltoall_hierarchical, gather_hierarchical, scatter_hierarchical;
// Only if the groups are in rank order.
Hierarchical reduce_scatter_hierarchical;

}  // namespace tern::coll
