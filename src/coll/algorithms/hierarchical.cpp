#include "coll/algorithms/hierarchical.hpp"

#include "coll/algorithms/patterns.hpp"
#include "coll/core/grouping.hpp"

namespace tern::coll {

namespace {

// This process's group and the team of leaders. The root leads its own group.
struct Levels {
  Levels(const Team& team, Algorithm& perform, int root = 0)
      : perform(perform),
        grouping(*team.levels),
        group{team.steps, grouping.index_in_group(team.rank),
              static_cast<int>(grouping.own_members().size())},
        leaders{team.steps, grouping.own_group(), grouping.groups()},
        root_group(grouping.group_of(root)),
        leader(root_group == grouping.own_group() ? grouping.index_in_group(root) : 0) {
    group.addresses = grouping.own_members().data();
    group.one_group = true;
    group.shared = team.shared;
    leaders.addresses = grouping.leaders().data();
    leaders.stand_in = {root_group, root};
  }

  [[nodiscard]] bool leads() const noexcept { return group.rank == leader; }
  void broadcast_in_group(const Buffer& buffer) const {
    perform(group, {Kind::bcast, no_buffer(), buffer, leader});
  }

  // A block for each group, whose members' slices start where start_of(place in the order) says.
  template <class Start>
  [[nodiscard]] Varying by_group(const Start& start_of) const {
    Count* counts = group.steps.scratch_numbers(leaders.size);
    Count* starts = group.steps.scratch_numbers(leaders.size);
    for (int each = 0; each < leaders.size; ++each) {
      starts[each] = start_of(grouping.start(each));
      counts[each] = start_of(grouping.start(each + 1)) - starts[each];
    }
    return {Integers(counts), Integers(starts)};
  }

  Algorithm& perform;
  const Grouping& grouping;
  Team group;
  Team leaders;
  int root_group;
  int leader;  // in `group`
};

// Between the leaders of an all-to-all. `rows` has a row for each member of the group, with a block
// for each rank in the grouping's order: what it sends. Gives the like rows of what each receives,
// and overwrites `rows`.
Buffer exchange_rows(const Levels& levels, const Buffer& rows, Count block) {
  const Team& team = levels.leaders;
  const Grouping& grouping = levels.grouping;
  const Count members = levels.group.size;
  const Count ranks = grouping.start(team.size);
  const Buffer spare = team.steps.scratch_bytes(rows.bytes());
  const Buffer in_rows = part(rows, 0, block);
  const Buffer in_spare = part(spare, 0, block);

  // A message is ordered by sender and then by receiver.
  bool even = true;
  for (int group = 0; group < team.size; ++group) {
    const Count first = grouping.start(group);
    const Count width = grouping.start(group + 1) - first;
    even &= width == members;
    for (Count row = 0; row < members; ++row) {
      team.copy(run_of(in_rows, row * ranks + first, width),
                run_of(in_spare, first * members + row * width, width));
    }
  }
  if (even) {
    const Count each = members * members;
    levels.perform(team, {Kind::alltoall, run_of(in_spare, 0, each), run_of(in_rows, 0, each)});
  } else {
    const Varying varying = levels.by_group([&](int place) { return place * members * block; });
    levels.perform(team, {Kind::alltoallv, {spare, &varying}, {rows, &varying}});
  }
  const Ref<Datatype> column = spaced_bytes(block, members * block);
  for (Count row = 0; row < members; ++row) {
    team.copy({run_of(in_rows, row, 1).base, ranks, *column}, run_of(in_spare, row * ranks, ranks));
  }
  return spare;
}

}  // namespace

void barrier_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform);
  perform(levels.group, levels.group.shared != nullptr ? call : Call{Kind::gather});
  if (levels.leads()) perform(levels.leaders, call);
  levels.broadcast_in_group(no_buffer());
}

void bcast_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform, call.root);
  if (levels.leads()) {
    perform(levels.leaders, {Kind::bcast, no_buffer(), call.receive, levels.root_group});
  }
  levels.broadcast_in_group(call.receive);
}

void reduce_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform, call.root);
  const Buffer partial = levels.leads() && team.rank != call.root
                             ? team.steps.scratch(call.send.count, *call.send.type)
                             : Buffer(call.receive);
  perform(levels.group, {Kind::reduce, call.send, partial, levels.leader, call.op});
  if (levels.leads()) {
    perform(levels.leaders, {Kind::reduce, partial, partial, levels.root_group, call.op});
  }
}

void allreduce_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform);
  perform(levels.group, {Kind::reduce, call.send, call.receive, 0, call.op});
  if (levels.leads()) {
    perform(levels.leaders, {Kind::allreduce, call.receive, call.receive, 0, call.op});
  }
  levels.broadcast_in_group(call.receive);
}

void allgather_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform);
  const Grouping& grouping = levels.grouping;
  const Gathering gathering(team, call.receive, team.size, grouping.order());
  const Slices& slices = gathering.slices();
  if (levels.leads()) {
    const int first = grouping.start(grouping.own_group());
    for (int member = 1; member < levels.group.size; ++member) {
      levels.group.receive(slices.at(first + member), member);
    }
    team.copy(call.send, slices.at(first));
    team.await();
    const Varying varying = levels.by_group([&](int place) { return slices.start(place); });
    const Blocks groups(slices.whole, &varying);
    perform(levels.leaders, {Kind::allgatherv, groups.at(levels.leaders.rank), groups});
  } else {
    levels.group.send_now(call.send, 0);
  }
  levels.broadcast_in_group(slices.whole);
  gathering.deliver();
}

void alltoall_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform);
  const auto block = static_cast<Count>(call.receive.bytes());
  Buffer rows =
      team.steps.scratch_bytes(block * team.size * (levels.leads() ? levels.group.size : 1));
  const Slices row(part(rows, 0, block * team.size), team.size);
  // Calls visit(the user's blocks, their place in the row).
  const auto for_blocks = [&](const Blocks& blocks, const auto& visit) {
    const int* const order = levels.grouping.order();
    if (order == nullptr) return visit(run_of(blocks, 0, team.size), row.whole);
    for (int place = 0; place < team.size; ++place) visit(blocks.at(order[place]), row.at(place));
  };

  for_blocks(call.send, [&](const Buffer& user, const Buffer& own) { team.copy(user, own); });
  perform(levels.group, {Kind::gather, row.whole, row.whole});
  if (levels.leads()) rows = exchange_rows(levels, rows, block);
  perform(levels.group, {Kind::scatter, part(rows, 0, row.whole.count), row.whole});
  for_blocks(call.receive, [&](const Buffer& user, const Buffer& own) { team.copy(own, user); });
}

}  // namespace tern::coll
