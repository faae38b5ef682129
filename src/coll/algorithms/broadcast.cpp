// Barrier and broadcast.
#include "coll/algorithms/patterns.hpp"

namespace tern::coll {

namespace {

void scatter_then(Spread& spread, const Team& team, const Call& call) {
  // Cut by bytes, since elements may differ between ranks.
  const Buffer& buffer = call.receive;
  const Buffer bytes = buffer.contiguous() ? Buffer::of_bytes(buffer.first_byte(), buffer.bytes())
                                           : team.steps.scratch_bytes(buffer.bytes());
  const bool is_root = team.rank == call.root;
  if (is_root && !buffer.contiguous()) team.copy(buffer, bytes);
  Slices slices(bytes, team.size);
  slices.holder = call.root;
  scatter_down(team, Tree(team, call.root), slices, slices.at(team.rank));
  spread(team, slices);
  if (!is_root && !buffer.contiguous()) team.copy(bytes, buffer);
}

}  // namespace

void barrier_doubling(const Team& team, const Call& /*call*/) {
  for (int distance = 1; distance < team.size; distance *= 2) {
    team.exchange(no_buffer(), team.ahead(distance), no_buffer(), team.ahead(-distance));
  }
}

void barrier_tree(const Team& team, const Call& /*call*/) {
  gather_up(team, Tree(team, 0), no_buffer(), Slices(no_buffer(), team.size));
  bcast_tree(team, {Kind::bcast});
}

void bcast_direct(const Team& team, const Call& call) {
  if (team.rank != call.root) {
    team.receive(call.receive, call.root);
    return;
  }
  for_distances(team, team.size, 1, [&](int to, int /*from*/) { team.send(call.receive, to); });
}

void bcast_tree(const Team& team, const Call& call) {
  const Tree tree(team, call.root);
  if (!tree.is_root()) team.receive_now(call.receive, tree.parent);
  for (const Tree::Branch& branch : tree.branches()) team.send(call.receive, branch.first);
}

void bcast_halving(const Team& team, const Call& call) {
  scatter_then(spread_doubling, team, call);
}

void bcast_ring(const Team& team, const Call& call) { scatter_then(spread_ring, team, call); }

}  // namespace tern::coll
