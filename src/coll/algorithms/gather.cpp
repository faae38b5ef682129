// Gather, scatter and allgather.
#include "coll/algorithms/patterns.hpp"

namespace tern::coll {

namespace {

// The root's blocks, or elsewhere packed blocks the size of this member's own.
Slices tree_slices(const Team& team, const Tree& tree, const Blocks& at_root, const Buffer& own) {
  const Buffer whole = tree.is_root() ? run_of(at_root, 0, team.size)
                                      : Buffer::of_bytes(nullptr, own.bytes() * team.size);
  return for_subtree(team, tree, Slices(whole, team.size));
}

void receive_slices(const Team& team, const Slices& slices, int first, int last, int from) {
  if (team.rank != slices.holder) team.receive(slices.range(first, last), from);
}

void send_slices(const Team& team, const Slices& slices, int first, int last, int to) {
  if (to != slices.holder) team.send(slices.range(first, last), to);
}

void allgather_by(Spread& spread, const Team& team, const Call& call) {
  const Gathering gathering(team, call.receive, team.size);
  team.copy(call.send, gathering.slices().at(team.rank));
  spread(team, gathering.slices());
  gathering.deliver();
}

}  // namespace

void gather_direct(const Team& team, const Call& call) {
  if (team.rank != call.root) {
    team.send(call.send, call.root);
    return;
  }
  for_distances(team, team.size, 1, [&](int member, int /*opposite*/) {
    team.receive(call.receive.at(member), member);
  });
  team.copy(call.send, call.receive.at(team.rank));
}

void scatter_direct(const Team& team, const Call& call) {
  if (team.rank != call.root) {
    team.receive(call.receive, call.root);
    return;
  }
  for_distances(team, team.size, 1,
                [&](int member, int /*opposite*/) { team.send(call.send.at(member), member); });
  team.copy(call.send.at(team.rank), call.receive);
}

void gather_tree(const Team& team, const Call& call) {
  const Tree tree(team, call.root);
  gather_up(team, tree, call.send, tree_slices(team, tree, call.receive, call.send));
}

void scatter_tree(const Team& team, const Call& call) {
  const Tree tree(team, call.root);
  scatter_down(team, tree, tree_slices(team, tree, call.send, call.receive), call.receive);
}

void spread_direct(const Team& team, const Slices& slices) {
  for_distances(team, team.size, 1, [&](int to, int from) {
    receive_slices(team, slices, from, from + 1, from);
    send_slices(team, slices, team.rank, team.rank + 1, to);
  });
  team.await();
}

// Bruck's, but with every slice in its final place: a range that wraps round goes as two messages.
void spread_doubling(const Team& team, const Slices& slices) {
  for (int held = 1; held < team.size; held *= 2) {
    const int count = std::min(held, team.size - held);
    const int from = team.ahead(held);
    const int to = team.ahead(-held);
    for_runs(team.size, from, count,
             [&](int first, int last) { receive_slices(team, slices, first, last, from); });
    for_runs(team.size, team.rank, count,
             [&](int first, int last) { send_slices(team, slices, first, last, to); });
    team.await();
  }
}

void spread_ring(const Team& team, const Slices& slices) {
  for (int round = 1; round < team.size; ++round) {
    const int coming = team.ahead(-round);
    const int going = team.ahead(1 - round);
    receive_slices(team, slices, coming, coming + 1, team.ahead(-1));
    send_slices(team, slices, going, going + 1, team.ahead(1));
    team.await();
  }
}

void allgather_direct(const Team& team, const Call& call) {
  for_distances(team, team.size, 1, [&](int to, int from) {
    team.receive(call.receive.at(from), from);
    team.send(call.send, to);
  });
  team.copy(call.send, call.receive.at(team.rank));
}

void allgather_doubling(const Team& team, const Call& call) {
  allgather_by(spread_doubling, team, call);
}

void allgather_ring(const Team& team, const Call& call) { allgather_by(spread_ring, team, call); }

}  // namespace tern::coll
