// Reduce, allreduce and the scans. Every result of an allreduce is either computed once or computed
// everywhere from the same operands in the same order, so all members get the same bits.
#include <bit>

#include "coll/algorithms/patterns.hpp"

namespace tern::coll {

namespace {

Buffer scratch_like(const Team& team, const Buffer& model) {
  return team.steps.scratch(model.count, *model.type);
}

void reduce_by(ReduceScatter& method, const Team& team, const Call& call) {
  const Tree tree(team, call.root);
  const Slices output = for_subtree(team, tree, Slices(call.receive, team.size));
  const bool is_leaf = !tree.is_root() && tree.branches().empty();
  const Buffer own = is_leaf ? scratch_like(team, output.at(team.rank)) : output.at(team.rank);
  method(team, Slices(call.send, team.size), own);
  gather_up(team, tree, own, output);
}

void allreduce_by(ReduceScatter& method, Spread& spread, const Team& team, const Call& call) {
  const Slices output(call.receive, team.size);
  method(team, Slices(call.send, team.size), output.at(team.rank));
  spread(team, output);
}

}  // namespace

void reduce_direct(const Team& team, const Call& call) {
  if (team.rank != call.root) {
    team.send(call.send, call.root);
    return;
  }
  const Spares values = team.steps.spares(team.size, call.send.count, *call.send.type);
  for_distances(team, team.size, 1,
                [&](int member, int /*opposite*/) { team.receive(values.at(member), member); });
  team.await();
  fold(team, call.send, values, call.receive);
}

void reduce_tree(const Team& team, const Call& call) {
  const Tree tree(team, call.root);
  Buffer partial = call.send;
  if (!tree.branches().empty()) {
    const Buffer incoming = scratch_like(team, partial);
    const Buffer running = tree.is_root() ? Buffer(call.receive) : scratch_like(team, partial);
    for (auto branch = tree.branches().rbegin(); branch != tree.branches().rend(); ++branch) {
      team.receive_now(incoming, branch->first);
      if (branch->first < team.rank) {
        team.combine(incoming, partial, running);
      } else {
        team.combine(partial, incoming, running);
      }
      partial = running;
    }
  }
  if (tree.is_root()) {
    team.copy(partial, call.receive);
  } else {
    team.send(partial, tree.parent);
  }
}

void reduce_slices(const Team& team, const Call& call) { reduce_by(reduce_own_slice, team, call); }

void reduce_halving(const Team& team, const Call& call) {
  reduce_by(reduce_by_halving, team, call);
}

void allreduce_direct(const Team& team, const Call& call) {
  reduce_direct(team, call);
  team.await();
  bcast_direct(team, call);
}

void allreduce_tree(const Team& team, const Call& call) {
  reduce_tree(team, call);
  team.await();
  bcast_tree(team, call);
}

void allreduce_doubling(const Team& team, const Call& call) {
  // The first members pair up, and the even one of each pair sits out, to leave a power of two.
  const auto players = static_cast<int>(std::bit_floor(static_cast<unsigned>(team.size)));
  const int pairs = team.size - players;
  const bool paired = team.rank < 2 * pairs;
  if (paired && team.rank % 2 == 0) {
    team.send_now(call.send, team.rank + 1);
    team.receive(call.receive, team.rank + 1);
    return;
  }
  const Buffer incoming = scratch_like(team, call.send);
  Buffer partial = call.send;
  if (paired) {
    team.receive_now(incoming, team.rank - 1);
    team.combine(incoming, partial, call.receive);
    partial = call.receive;
  }
  const int player = paired ? team.rank / 2 : team.rank - pairs;
  for (int bit = 1; bit < players; bit *= 2) {
    const int other = player ^ bit;
    const int partner = other < pairs ? 2 * other + 1 : other + pairs;
    team.exchange(partial, partner, incoming, partner);
    if (other < player) {
      team.combine(incoming, partial, call.receive);
    } else {
      team.combine(partial, incoming, call.receive);
    }
    partial = call.receive;
  }
  team.copy(partial, call.receive);
  if (paired) team.send(call.receive, team.rank - 1);
}

void allreduce_slices(const Team& team, const Call& call) {
  allreduce_by(reduce_own_slice, spread_direct, team, call);
}

void allreduce_halving(const Team& team, const Call& call) {
  allreduce_by(reduce_by_halving, spread_doubling, team, call);
}

void allreduce_ring(const Team& team, const Call& call) {
  allreduce_by(reduce_round_ring, spread_ring, team, call);
}

// After each round, `partial` covers twice as many members, ending with this one.
void scan_doubling(const Team& team, const Call& call) {
  const Buffer incoming = scratch_like(team, call.send);
  Buffer partial = call.send;
  for (int distance = 1; distance < team.size; distance *= 2) {
    if (team.rank + distance < team.size) team.send(partial, team.rank + distance);
    if (team.rank < distance) continue;
    team.receive_now(incoming, team.rank - distance);
    team.combine(incoming, partial, call.receive);
    partial = call.receive;
  }
  team.copy(partial, call.receive);
}

// An inclusive scan of the inputs, shifted up by one member.
void exscan_doubling(const Team& team, const Call& call) {
  if (team.rank + 1 < team.size) team.send(call.send, team.rank + 1);
  if (team.rank == 0) return;
  const Buffer shifted = call.in_place ? scratch_like(team, call.send) : Buffer(call.receive);
  team.receive_now(shifted, team.rank - 1);
  Team rest{team.steps, team.rank - 1, team.size - 1};
  rest.first_address = 1;
  scan_doubling(rest, {Kind::scan, shifted, call.receive});
}

}  // namespace tern::coll
