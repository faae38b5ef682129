#include "coll/algorithms/patterns.hpp"

#include "datatype/construct.hpp"

namespace tern::coll {

Ref<Datatype> spaced_bytes(Count length, Aint apart) {
  return make_resized(*make_contiguous(length, Datatype::predefined(MPI_BYTE)), 0, apart);
}

Slices Slices::counted_as(Steps& steps, const Blocks& blocks, int parts, const void* base) {
  if (blocks.varying == nullptr) return {{base, blocks.count * parts, *blocks.type}, parts};
  Count* starts = steps.scratch_numbers(parts + 1);
  starts[0] = 0;
  for (int index = 0; index < parts; ++index) {
    starts[index + 1] = starts[index] + blocks.count_at(index);
  }
  return {{base, starts[parts], *blocks.type}, starts};
}

Varying Slices::as_varying(Steps& steps, int parts) const {
  Count* counts = steps.scratch_numbers(parts);
  Count* starts = steps.scratch_numbers(parts);
  for (int index = 0; index < parts; ++index) {
    starts[index] = start(index);
    counts[index] = start(index + 1) - start(index);
  }
  return {Integers(counts), Integers(starts)};
}

Tree::Tree(const Team& team, int root) noexcept : own{0, team.size} {
  // Halve the range around this member. The half without the range's root gets one of its own.
  Branch range = own;
  while (range.last - range.first > 1) {
    const int middle = range.first + (range.last - range.first + 1) / 2;
    const Branch low{range.first, middle};
    const Branch high{middle, range.last};
    const Branch rootless = root < middle ? high : low;
    range = team.rank < middle ? low : high;
    if (team.rank == root) branches_[count_++] = rootless;
    if (range.first != rootless.first) continue;
    if (team.rank == rootless.first) {
      parent = root;
      own = rootless;
    }
    root = rootless.first;
  }
}

Slices for_subtree(const Team& team, const Tree& tree, const Slices& slices) {
  if (tree.is_root() || tree.branches().empty()) return slices;
  const Buffer needed = slices.range(tree.own.first, tree.own.last);
  return slices.over(team.steps.scratch(needed.count, *needed.type), tree.own.first);
}

void gather_up(const Team& team, const Tree& tree, const Buffer& own, const Slices& slices) {
  if (tree.branches().empty() && !tree.is_root()) {
    team.send_now(own, tree.parent);
    return;
  }
  for (const auto [first, last] : tree.branches()) team.receive(slices.range(first, last), first);
  team.copy(own, slices.at(team.rank));
  team.await();
  if (!tree.is_root()) team.send_now(slices.range(tree.own.first, tree.own.last), tree.parent);
}

void scatter_down(const Team& team, const Tree& tree, const Slices& slices, const Buffer& own) {
  if (tree.branches().empty() && !tree.is_root()) {
    team.receive_now(own, tree.parent);
    return;
  }
  if (!tree.is_root()) team.receive_now(slices.range(tree.own.first, tree.own.last), tree.parent);
  for (const auto [first, last] : tree.branches()) team.send(slices.range(first, last), first);
  team.copy(slices.at(team.rank), own);
  team.await();
}

Gathering::Gathering(const Team& team, const Blocks& blocks, int parts, const int* order)
    : team_(team),
      blocks_(blocks),
      parts_(parts),
      order_(order),
      packed_(!consecutive()),
      slices_(packed_ ? pack() : Slices::counted_as(team.steps, blocks, parts, block(0).base)) {}

bool Gathering::consecutive() const noexcept {
  if (order_ != nullptr) return false;
  if (blocks_.varying == nullptr) return true;
  const Varying& varying = *blocks_.varying;
  for (int index = 1; index < parts_; ++index) {
    const Count end = varying.displacements[index - 1] + varying.counts[index - 1];
    if (varying.displacements[index] != end) return false;
  }
  return true;
}

Slices Gathering::pack() const {
  Count* starts = team_.steps.scratch_numbers(parts_ + 1);
  starts[0] = 0;
  for (int index = 0; index < parts_; ++index) {
    starts[index + 1] = starts[index] + static_cast<Count>(block(index).bytes());
  }
  return {team_.steps.scratch_bytes(starts[parts_]), starts};
}

void Gathering::deliver() const {
  if (!packed_) return;
  for (int index = 0; index < parts_; ++index) team_.copy(slices_.at(index), block(index));
}

}  // namespace tern::coll
