// All-to-all and the neighbourhood collectives.
#include "coll/algorithms/patterns.hpp"
#include "datatype/construct.hpp"

namespace tern::coll {

namespace {

// In round k, members whose ranks add up to k swap blocks.
void swap_in_pairs(const Team& team, const Blocks& blocks) {
  std::size_t largest = 0;
  for (int member = 0; member < team.size; ++member) {
    if (member != team.rank) largest = std::max(largest, blocks.at(member).bytes());
  }
  const Buffer spare = team.steps.scratch_bytes(largest);
  for (int round = 0; round < team.size; ++round) {
    const int partner = (round + team.size - team.rank) % team.size;
    const Buffer block = blocks.at(partner);
    if (partner == team.rank || block.bytes() == 0) continue;
    const Buffer packed = Buffer::of_bytes(spare.base, block.bytes());
    team.copy(block, packed);
    team.exchange(packed, partner, block, partner);
  }
}

}  // namespace

void exchange_blocks(const Team& team, int circle, int nearest, const Call& call) {
  // Of equal blocks even empty ones go, or a rank that gives another length would never hear of it.
  const auto goes = [&](const Buffer& block) {
    return block.bytes() != 0 || call.kind == Kind::alltoall;
  };
  for_distances(team, circle, nearest, [&](int to, int from) {
    if (from < team.size) {
      if (const Buffer in = call.receive.at(from); goes(in)) team.receive(in, from);
    }
    if (to < team.size) {
      if (const Buffer out = call.send.at(to); goes(out)) team.send(out, to);
    }
  });
}

void alltoall_direct(const Team& team, const Call& call) {
  if (call.in_place) {
    swap_in_pairs(team, call.receive);
    return;
  }
  exchange_blocks(team, team.size, 1, call);
  team.copy(call.send.at(team.rank), call.receive.at(team.rank));
}

// Bruck's: place i holds the block that has i places to travel, and round k moves those with bit k.
void alltoall_doubling(const Team& team, const Call& call) {
  const auto block = static_cast<Count>(call.receive.bytes());
  const Slices work(team.steps.scratch_bytes(block * team.size), team.size);
  const Buffer out = team.steps.scratch_bytes(block * (team.size / 2));
  const Buffer in = team.steps.scratch_bytes(block * (team.size / 2));
  const int above = team.size - 1 - team.rank;
  team.copy(run_of(call.send, team.rank, above + 1), work.range(0, above + 1));
  team.copy(run_of(call.send, 0, team.rank), work.range(above + 1, team.size));

  for (int bit = 1; bit < team.size; bit *= 2) {
    const Count run = bit * block;
    const Ref<Datatype> places = make_dimension(*out.type, work.whole.count, run, run, 2 * run);
    const Buffer movers(work.whole.base, 1, *places);
    team.copy(movers, part(out, 0, places->size));
    team.exchange(part(out, 0, places->size), team.ahead(bit), part(in, 0, places->size),
                  team.ahead(-bit));
    team.copy(part(in, 0, places->size), movers);
  }

  // Place i now has the block from i places behind.
  const Ref<Datatype> backwards = spaced_bytes(block, -block);
  team.copy({work.at(team.rank).base, team.rank + 1, *backwards},
            run_of(call.receive, 0, team.rank + 1));
  team.copy({work.at(team.size - 1).base, above, *backwards},
            run_of(call.receive, team.rank + 1, above));
}

void exchange_with_neighbors(const Team& team, const Topology& topology, const Call& call) {
  // Messages match in order. Where both neighbours in a dimension are one process, what it sends
  // first, downwards, must arrive as the block from above.
  const int swap = topology.kind == MPI_CART ? 1 : 0;
  for (int turn = 0; turn < std::ssize(topology.sources); ++turn) {
    const int from = topology.sources[turn ^ swap];
    if (from != MPI_PROC_NULL) team.receive(call.receive.at(turn ^ swap), from);
  }
  for (int index = 0; index < std::ssize(topology.destinations); ++index) {
    const int to = topology.destinations[index];
    if (to != MPI_PROC_NULL) team.send(call.send.at(call.one_for_all ? 0 : index), to);
  }
  team.await();
}

}  // namespace tern::coll
