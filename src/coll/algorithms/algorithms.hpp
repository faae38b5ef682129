// The algorithms that pass messages. Each works for any number of members, one included, and may
// leave its last transfers for the caller to await. With p members and n bytes, the families are:
//
//   direct        every block goes straight to its destination: p messages, one round
//   tree          log p rounds of n bytes
//   doubling      log p rounds in which everyone sends (dissemination, recursive doubling, Bruck)
//   halving       scatter or reduce-scatter, then gather or allgather: 2 log p rounds, 2n bytes
//   ring          the same volume, between neighbours only: p rounds
//   slices        each member reduces one slice, in rank order: p messages, 2n bytes
//
// A reduction's `send` and `receive` may be one buffer.
#pragma once

#include "coll/core/team.hpp"

namespace tern::coll {

using Algorithm = void(const Team& team, const Call& call);

Algorithm barrier_doubling, barrier_tree;
Algorithm bcast_direct, bcast_tree, bcast_halving, bcast_ring;
Algorithm gather_direct, gather_tree, scatter_direct, scatter_tree;
Algorithm allgather_direct, allgather_doubling, allgather_ring;
Algorithm alltoall_direct, alltoall_doubling;
Algorithm reduce_direct, reduce_tree, reduce_slices, reduce_halving;
Algorithm allreduce_direct, allreduce_tree, allreduce_doubling, allreduce_slices, allreduce_halving,
    allreduce_ring;
Algorithm reduce_scatter_tree, reduce_scatter_slices, reduce_scatter_halving, reduce_scatter_ring;
Algorithm scan_doubling, exscan_doubling;

void exchange_with_neighbors(const Team& team, const Topology& topology, const Call& call);

inline Count total_count(const Blocks& blocks, int members) noexcept {
  if (blocks.varying == nullptr) return blocks.count * members;
  Count total = 0;
  for (int member = 0; member < members; ++member) total += blocks.count_at(member);
  return total;
}

}  // namespace tern::coll
