// The pieces that algorithms are put together from. Each ends with an await.
#pragma once

#include <algorithm>

#include "coll/algorithms/algorithms.hpp"

namespace tern::coll {

// Elements first to first + count of a buffer.
inline Buffer part(const Buffer& whole, Count first, Count count) noexcept {
  return {displaced(whole.base, first * whole.type->extent), count, *whole.type};
}

// Blocks first to first + count of equal ones, as one buffer.
inline Buffer run_of(const Buffer& block, Count first, Count count) noexcept {
  return part(block, first * block.count, count * block.count);
}

// Runs of `length` bytes, `apart` from one to the next. With it, one step copies any number.
Ref<Datatype> spaced_bytes(Count length, Aint apart);

// A buffer cut into consecutive slices, one for each member.
class Slices {
 public:
  // As evenly as may be.
  Slices(const Buffer& whole, int parts) noexcept
      : whole(whole), each_(whole.count / parts), longer_(whole.count % parts) {}
  // Slice i runs from starts[i - first] to the next. There are none before `first`.
  Slices(const Buffer& whole, const Count* starts, int first = 0) noexcept
      : whole(whole), starts_(starts), first_(first) {}
  // With the counts of the blocks, whatever their displacements.
  static Slices counted_as(Steps& steps, const Blocks& blocks, int parts, const void* base);

  [[nodiscard]] Count start(int index) const noexcept {
    return starts_ != nullptr ? starts_[index - first_]
                              : index * each_ + std::min<Count>(index, longer_);
  }
  [[nodiscard]] Buffer range(int first, int last) const noexcept {
    return part(whole, start(first), start(last) - start(first));
  }
  [[nodiscard]] Buffer at(int index) const noexcept { return range(index, index + 1); }

  // The first `parts` of them, as blocks of `whole`.
  [[nodiscard]] Varying as_varying(Steps& steps, int parts) const;

  // The same cuts, with slice `first` at the beginning of `memory`.
  [[nodiscard]] Slices over(const Buffer& memory, int first = 0) const noexcept {
    Slices moved = *this;
    moved.whole.base = part(memory, -start(first), 0).base;
    return moved;
  }

  Buffer whole;
  int holder = -1;  // a member that has every slice already

 private:
  const Count* starts_ = nullptr;
  int first_ = 0;
  Count each_ = 0;
  Count longer_ = 0;
};

// Calls visit(first, last) for the one or two runs that `count` places of a circle make.
template <class Visit>
void for_runs(int circle, int first, int count, const Visit& visit) {
  visit(first, std::min(circle, first + count));
  if (first + count > circle) visit(0, first + count - circle);
}

// One member's place in a tree of depth log p, in which every subtree is a run of ranks. So it
// keeps rank order for any root, and a subtree's slices are one message.
class Tree {
 public:
  // The child is `first`.
  struct Branch {
    int first;
    int last;
  };

  Tree(const Team& team, int root) noexcept;

  // Largest first.
  [[nodiscard]] std::span<const Branch> branches() const noexcept { return {branches_, count_}; }
  [[nodiscard]] bool is_root() const noexcept { return parent < 0; }

  int parent = -1;
  Branch own;

 private:
  Branch branches_[32];
  std::size_t count_ = 0;
};

// The blocks of an allgather as slices: in the user's buffer if they lie that way there, and
// otherwise packed in scratch memory. Members may differ in this.
class Gathering {
 public:
  // Slice i is block order[i], or block i if there is no order.
  Gathering(const Team& team, const Blocks& blocks, int parts, const int* order = nullptr);
  // Once every slice has arrived.
  void deliver() const;

  [[nodiscard]] const Slices& slices() const noexcept { return slices_; }

 private:
  [[nodiscard]] Buffer block(int index) const noexcept {
    return blocks_.at(order_ == nullptr ? index : order_[index]);
  }
  [[nodiscard]] bool consecutive() const noexcept;
  [[nodiscard]] Slices pack() const;

  const Team& team_;
  const Blocks& blocks_;
  int parts_;
  const int* order_;
  bool packed_;
  Slices slices_;
};

// Transfers that a direct algorithm has going at once, so that a large team cannot flood anyone.
constexpr int kWindow = 32;

// Calls transfer(to, from) once for each distance round a circle, starting at `nearest`.
template <class Transfer>
void for_distances(const Team& team, int circle, int nearest, const Transfer& transfer) {
  for (int distance = nearest; distance < circle; ++distance) {
    transfer((team.rank + distance) % circle, (team.rank + circle - distance) % circle);
    if (distance % kWindow == kWindow - 1) team.await();
  }
}

// Each block goes to its member of the team. Empty ones of a v form are not sent, which makes a
// sparse exchange cheap. Places of the circle beyond the team's size have no member.
void exchange_blocks(const Team& team, int circle, int nearest, const Call& call);

// Each member has its own slice, and ends with all. The slices' holder is sent nothing.
using Spread = void(const Team& team, const Slices& slices);
Spread spread_direct, spread_doubling, spread_ring;

// `slices` must have memory for this member's subtree, unless it is a leaf. Its own slice comes
// from, or goes to, `own`.
void gather_up(const Team& team, const Tree& tree, const Buffer& own, const Slices& slices);
void scatter_down(const Team& team, const Tree& tree, const Slices& slices, const Buffer& own);
// Slices for those two: as given on the root, and elsewhere over scratch memory.
Slices for_subtree(const Team& team, const Tree& tree, const Slices& slices);

// Leaves the reduction of everyone's slice team.rank in `result`, which may overlap the input.
using ReduceScatter = void(const Team& team, const Slices& input, const Buffer& result);
ReduceScatter reduce_own_slice, reduce_by_halving, reduce_round_ring;

// result = x0 op (x1 op (... op xp-1)), from `own` and the others' values at their places in
// `values`, which it overwrites. The result may be `own`. Does not await.
void fold(const Team& team, const Buffer& own, const Spares& values, const Buffer& result);

}  // namespace tern::coll
