// The v forms among many members. Only the two ends of a block know its length, so the members
// first find out what they need in order to pass short blocks on together. Long ones go directly.
#pragma once

#include "coll/algorithms/algorithms.hpp"

namespace tern::coll {

Algorithm gatherv_tree, scatterv_tree;

// What the members of an alltoallv add up.
struct BlockCensus {
  static constexpr int kSizes = 6;
  static constexpr std::size_t slot_of(int size) noexcept { return std::size_t{8} << size; }

  std::uint64_t disagreement;    // 0 if both ends of every block give one length
  std::uint64_t blocks[kSizes];  // by the least slot that holds them, without the empty ones
};

// Where there are many short blocks, `perform` carries them as an all-to-all of equal slots.
void alltoallv_doubling(const Team& team, const Call& call, Algorithm& perform);

}  // namespace tern::coll
