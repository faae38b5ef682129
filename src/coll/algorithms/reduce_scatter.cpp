// Reduce-scatter, which is also the first half of every large reduction.
#include "coll/algorithms/patterns.hpp"

namespace tern::coll {

namespace {

void reduce_scatter_by(ReduceScatter& method, const Team& team, const Call& call) {
  method(team, Slices::counted_as(team.steps, call.receive, team.size, call.send.base),
         part(call.receive, 0, call.receive.count_at(team.rank)));
}

// In place, the result goes to the start of the input, where this member's slice may not begin.
bool overlaps_in_part(const Team& team, const Slices& input, const Buffer& result) noexcept {
  return result.base == input.whole.base && result.base != input.at(team.rank).base;
}

}  // namespace

void fold(const Team& team, const Buffer& own, const Spares& values, const Buffer& result) {
  const auto value = [&](int member) { return member == team.rank ? own : values.at(member); };
  const Buffer running = values.at(team.size - 1);
  Buffer right = value(team.size - 1);
  for (int member = team.size - 2; member > 0; --member) {
    team.combine(value(member), right, running);
    right = running;
  }
  if (team.size == 1) {
    team.copy(own, result);
  } else {
    team.combine(value(0), right, result);
  }
}

void reduce_own_slice(const Team& team, const Slices& input, const Buffer& result) {
  const Spares values = team.steps.spares(team.size, result.count, *result.type);
  for_distances(team, team.size, 1, [&](int to, int from) {
    team.receive(values.at(from), from);
    team.send(input.at(to), to);
  });
  team.await();
  Buffer own = input.at(team.rank);
  if (overlaps_in_part(team, input, result)) {
    team.copy(own, values.at(team.rank));
    own = values.at(team.rank);
  }
  fold(team, own, values, result);
}

// A member is responsible for `held` slices from its own onwards. Each round it hands the farther
// half to the member at which that half begins. This needs no power of two.
void reduce_by_halving(const Team& team, const Slices& input, const Buffer& result) {
  const Count count = input.whole.count;
  const Slices partial = input.over(team.steps.scratch(count, *result.type));
  const Slices incoming = input.over(team.steps.scratch(count, *result.type));
  const Slices* current = &input;
  for (int held = team.size; held > 1; held = (held + 1) / 2) {
    const int kept = (held + 1) / 2;
    const int to = team.ahead(kept);
    const int from = team.ahead(-kept);
    for_runs(team.size, team.rank, held - kept,
             [&](int first, int last) { team.receive(incoming.range(first, last), from); });
    for_runs(team.size, to, held - kept,
             [&](int first, int last) { team.send(current->range(first, last), to); });
    team.await();
    if (held == 2 && (current == &partial || !overlaps_in_part(team, input, result))) {
      return team.combine(incoming.at(team.rank), current->at(team.rank), result);
    }
    for_runs(team.size, team.rank, held - kept, [&](int first, int last) {
      team.combine(incoming.range(first, last), current->range(first, last),
                   partial.range(first, last));
    });
    if (held % 2 == 1) {
      team.copy(current->at(team.ahead(kept - 1)), partial.at(team.ahead(kept - 1)));
    }
    current = &partial;
  }
  team.copy(current->at(team.rank), result);
}

void reduce_round_ring(const Team& team, const Slices& input, const Buffer& result) {
  Count longest = 0;
  for (int member = 0; member < team.size; ++member) {
    longest = std::max(longest, input.at(member).count);
  }
  const Spares spares = team.steps.spares(2, longest, *result.type);
  Buffer partial = input.at(team.ahead(-1));
  for (int round = 2; round <= team.size; ++round) {
    const Buffer own = input.at(team.ahead(-round));
    const Buffer incoming = part(spares.at(round % 2), 0, own.count);
    team.exchange(partial, team.ahead(1), incoming, team.ahead(-1));
    team.combine(own, incoming, incoming);
    partial = incoming;
  }
  team.copy(partial, result);
}

void reduce_scatter_slices(const Team& team, const Call& call) {
  reduce_scatter_by(reduce_own_slice, team, call);
}

void reduce_scatter_halving(const Team& team, const Call& call) {
  reduce_scatter_by(reduce_by_halving, team, call);
}

void reduce_scatter_ring(const Team& team, const Call& call) {
  reduce_scatter_by(reduce_round_ring, team, call);
}

void reduce_scatter_tree(const Team& team, const Call& call) {
  const Buffer total = team.steps.scratch(call.send.count, *call.send.type);
  reduce_tree(team, {Kind::reduce, call.send, total});
  team.await();
  scatter_down(team, Tree(team, 0),
               Slices::counted_as(team.steps, call.receive, team.size, total.base),
               part(call.receive, 0, call.receive.count_at(team.rank)));
}

}  // namespace tern::coll
