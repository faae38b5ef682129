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
    group.levels = grouping.inner.get();
    group.one_group = group.levels == nullptr;
    group.shared = team.shared;
    leaders.addresses = grouping.leaders().data();
    leaders.stand_in = {root_group, team.address(root)};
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

  // The part of `whole` that this group's members have, cut for them.
  [[nodiscard]] Slices of_members(const Slices& whole) const {
    const int first = grouping.start(leaders.rank);
    Count* starts = group.steps.scratch_numbers(group.size + 1);
    for (int member = 0; member <= group.size; ++member) {
      starts[member] = whole.start(first + member) - whole.start(first);
    }
    return {whole.range(first, first + group.size), starts};
  }

  // For a gather or scatter between the leaders, of blocks of that length: scratch memory for this
  // leader's subtree, cut by group.
  [[nodiscard]] Slices subtree_by_group(const Tree& tree, Count block) const {
    const auto [first, last] = tree.own;
    Count* starts = group.steps.scratch_numbers(last - first + 1);
    for (int each = first; each <= last; ++each) {
      starts[each - first] = (grouping.start(each) - grouping.start(first)) * block;
    }
    return {group.steps.scratch_bytes(starts[last - first]), starts, first};
  }

  Algorithm& perform;
  const Grouping& grouping;
  Team group;
  Team leaders;
  int root_group;
  int leader;  // in `group`
};

// Calls visit(some of the user's blocks, their place in `row`), which has a block for each rank in
// the grouping's order.
template <class Visit>
void for_blocks(const Team& team, const Blocks& blocks, const Buffer& row, const Visit& visit) {
  const int* const order = team.levels->order();
  if (order == nullptr) return visit(run_of(blocks, 0, team.size), row);
  const Slices places(row, team.size);
  for (int place = 0; place < team.size; ++place) visit(blocks.at(order[place]), places.at(place));
}

void pack_row(const Team& team, const Blocks& blocks, const Buffer& row) {
  for_blocks(team, blocks, row,
             [&](const Buffer& user, const Buffer& own) { team.copy(user, own); });
}

void unpack_row(const Team& team, const Buffer& row, const Blocks& blocks) {
  for_blocks(team, blocks, row,
             [&](const Buffer& user, const Buffer& own) { team.copy(own, user); });
}

// Member 0 goes on only when all have come.
void fan_in(const Team& team, Algorithm& perform) {
  if (team.levels == nullptr) {
    return perform(team, {team.shared != nullptr ? Kind::barrier : Kind::gather});
  }
  const Levels levels(team, perform);
  fan_in(levels.group, perform);
  if (levels.leads()) fan_in(levels.leaders, perform);
}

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
  fan_in(levels.group, perform);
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
  const Slices members = levels.of_members(slices);
  if (call.kind == Kind::allgather) {
    perform(levels.group, {Kind::gather, call.send, members.at(0)});
  } else {
    const Varying varying = members.as_varying(team.steps, levels.group.size);
    perform(levels.group, {Kind::gatherv, call.send, {members.whole, &varying}});
  }
  if (levels.leads()) {
    const Varying varying = levels.by_group([&](int place) { return slices.start(place); });
    const Blocks groups(slices.whole, &varying);
    perform(levels.leaders, {Kind::allgatherv, groups.at(levels.leaders.rank), groups});
  }
  levels.broadcast_in_group(slices.whole);
  gathering.deliver();
}

void alltoall_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform);
  const auto block = static_cast<Count>(call.receive.bytes());
  Buffer rows =
      team.steps.scratch_bytes(block * team.size * (levels.leads() ? levels.group.size : 1));
  const Buffer row = part(rows, 0, block * team.size);
  pack_row(team, call.send, row);
  perform(levels.group, {Kind::gather, row, row});
  if (levels.leads()) rows = exchange_rows(levels, rows, block);
  perform(levels.group, {Kind::scatter, part(rows, 0, row.count), row});
  unpack_row(team, row, call.receive);
}

void gather_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform, call.root);
  if (!levels.leads()) {
    return perform(levels.group, {Kind::gather, call.send, no_buffer(), levels.leader});
  }
  const Tree tree(levels.leaders, levels.root_group);
  const auto block = static_cast<Count>((tree.is_root() ? call.receive : call.send).bytes());
  const Slices groups = levels.subtree_by_group(tree, block);
  const Buffer ours = groups.at(levels.leaders.rank);
  perform(levels.group, {Kind::gather, call.send, part(ours, 0, block), levels.leader});
  gather_up(levels.leaders, tree, ours, groups);
  if (tree.is_root()) unpack_row(team, groups.whole, call.receive);
}

void scatter_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform, call.root);
  if (!levels.leads()) {
    return perform(levels.group, {Kind::scatter, no_buffer(), call.receive, levels.leader});
  }
  const Tree tree(levels.leaders, levels.root_group);
  const auto block = static_cast<Count>((tree.is_root() ? call.send : call.receive).bytes());
  const Slices groups = levels.subtree_by_group(tree, block);
  const Buffer ours = groups.at(levels.leaders.rank);
  if (tree.is_root()) pack_row(team, call.send, groups.whole);
  scatter_down(levels.leaders, tree, groups, ours);
  perform(levels.group, {Kind::scatter, part(ours, 0, block), call.receive, levels.leader});
}

void reduce_scatter_hierarchical(const Team& team, const Call& call, Algorithm& perform) {
  const Levels levels(team, perform);
  const Buffer partial = levels.leads() ? team.steps.scratch(call.send.count, *call.send.type)
                                        : Buffer(nullptr, call.send.count, *call.send.type);
  perform(levels.group, {Kind::reduce, call.send, partial, 0, call.op});
  const Slices shares = Slices::counted_as(team.steps, call.receive, team.size, partial.base);
  const Slices members = levels.of_members(shares);
  if (levels.leads()) {
    const Varying varying = levels.by_group([&](int place) { return shares.start(place); });
    perform(levels.leaders, {Kind::reduce_scatter, partial, {members.whole, &varying}, 0, call.op});
  }
  const Tree tree(levels.group, 0);
  scatter_down(levels.group, tree, for_subtree(levels.group, tree, members),
               part(call.receive, 0, call.receive.count_at(team.rank)));
}

}  // namespace tern::coll
