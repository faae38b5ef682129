// Collectives in two levels, within each group and between the groups' leaders, so that data
// crosses the network once for each group. The team must have `levels`.
#pragma once

#include "coll/algorithms/algorithms.hpp"

namespace tern::coll {

// `perform` carries out each level's collective, by an algorithm of its choice, and awaits it.
using Hierarchical = void(const Team& team, const Call& call, Algorithm& perform);

Hierarchical barrier_hierarchical, bcast_hierarchical, reduce_hierarchical, allreduce_hierarchical,
    allgather_hierarchical, alltoall_hierarchical;

}  // namespace tern::coll
