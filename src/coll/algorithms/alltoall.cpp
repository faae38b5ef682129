// All-to-all and the neighbourhood collectives.
#include "coll/algorithms/patterns.hpp"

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

void alltoall_direct(const Team& team, const Call& call) {
  if (call.in_place) {
    swap_in_pairs(team, call.receive);
    return;
  }
  // Empty blocks are not sent, which makes a sparse exchange cheap.
  for_distances(team, team.size, 1, [&](int to, int from) {
    const Buffer in = call.receive.at(from);
    const Buffer out = call.send.at(to);
    if (in.bytes() != 0) team.receive(in, from, Fit::up_to);
    if (out.bytes() != 0) team.send(out, to);
  });
  team.copy(call.send.at(team.rank), call.receive.at(team.rank));
}

// Bruck's: place i holds the block that has i places to travel, and round k moves those with bit k.
void alltoall_doubling(const Team& team, const Call& call) {
  const auto block = static_cast<Count>(call.receive.bytes());
  const auto blocks = [block](const Buffer& memory, int first, int count) {
    return part(memory, first * block, count * block);
  };
  const Buffer work = team.steps.scratch_bytes(block * team.size);
  const Buffer out = team.steps.scratch_bytes(block * (team.size / 2));
  const Buffer in = team.steps.scratch_bytes(block * (team.size / 2));
  for (int place = 0; place < team.size; ++place) {
    team.copy(call.send.at(team.ahead(place)), blocks(work, place, 1));
  }
  for (int bit = 1; bit < team.size; bit *= 2) {
    const auto for_movers = [&](const Buffer& packed, const auto& visit) {
      int moved = 0;
      for (int place = bit; place < team.size; place += 2 * bit) {
        const int count = std::min(bit, team.size - place);
        visit(blocks(work, place, count), blocks(packed, moved, count));
        moved += count;
      }
      return moved;
    };
    const int moved =
        for_movers(out, [&](const Buffer& run, const Buffer& packed) { team.copy(run, packed); });
    team.exchange(blocks(out, 0, moved), team.ahead(bit), blocks(in, 0, moved), team.ahead(-bit));
    for_movers(in, [&](const Buffer& run, const Buffer& packed) { team.copy(packed, run); });
  }
  for (int place = 0; place < team.size; ++place) {
    team.copy(blocks(work, place, 1), call.receive.at(team.ahead(-place)));
  }
}

void exchange_with_neighbors(const Team& team, const Topology& topology, const Call& call) {
  // Messages match in order. Where both neighbours in a dimension are one process, what it sends
  // first, downwards, must arrive as the block from above.
  const int swap = topology.kind == MPI_CART ? 1 : 0;
  for (int turn = 0; turn < std::ssize(topology.sources); ++turn) {
    const int from = topology.sources[turn ^ swap];
    if (from != MPI_PROC_NULL) team.receive(call.receive.at(turn ^ swap), from, Fit::up_to);
  }
  for (int index = 0; index < std::ssize(topology.destinations); ++index) {
    const int to = topology.destinations[index];
    if (to != MPI_PROC_NULL) team.send(call.send.at(call.one_for_all ? 0 : index), to);
  }
  team.await();
}

}  // namespace tern::coll
