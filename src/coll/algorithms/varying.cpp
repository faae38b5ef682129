#include "coll/algorithms/varying.hpp"

#include <bit>
#include <cstring>
#include <numeric>

#include "coll/algorithms/patterns.hpp"

namespace tern::coll {

namespace {

// Each member's block, for use after the call's arrays have gone.
Buffer* list_blocks(const Team& team, const Blocks& blocks) {
  auto* const listed = team.steps.scratch_table<Buffer>(team.size);
  for (int member = 0; member < team.size; ++member) {
    team.steps.keep(*std::construct_at(listed + member, blocks.at(member))->type);
  }
  return listed;
}

// For steps that are planned later.
Team without_shared_memory(Team team) noexcept {
  team.shared = nullptr;
  return team;
}

// One member's part in a gatherv or scatterv by a tree.
class VaryingTree {
 public:
  VaryingTree(const Team& team, int root, const Blocks& at_root, const Buffer& own)
      : team_(team),
        tree_(team, root),
        root_(root),
        own_(own),
        lengths_(team.steps.scratch_numbers(members())),
        all_(tree_.is_root() ? list_blocks(team, at_root) : nullptr) {
    std::fill_n(lengths_, members(), 0);
    team.steps.keep(*own.type);
  }

  void gather_lengths() const {
    if (!tree_.is_root()) length(team_.rank) = static_cast<Count>(own_.bytes());
    gather_up(team_, tree_, table().at(team_.rank), table());
  }
  void scatter_lengths() const {
    for_others([&](int member) { length(member) = static_cast<Count>(all_[member].bytes()); });
    scatter_down(team_, tree_, table(), table().at(team_.rank));
  }

  void gather() const {
    const Slices packed = room_for_short();
    gather_up(team_, tree_, own_if_short(), packed);
    if (!is_short(team_.rank)) team_.send(own_, root_);
    for_others([&](int member) {
      if (!is_short(member)) return team_.receive(all_[member], member);
      team_.copy(packed.at(member), all_[member], member);
    });
    if (tree_.is_root()) team_.copy(own_, all_[root_]);
    team_.await();
  }
  void scatter() const {
    const Slices packed = room_for_short();
    for_others([&](int member) {
      if (is_short(member)) team_.copy(all_[member], packed.at(member));
    });
    scatter_down(team_, tree_, packed, own_if_short());
    if (!is_short(team_.rank)) team_.receive(own_, root_);
    for_others([&](int member) {
      if (!is_short(member)) team_.send(all_[member], member);
    });
    if (tree_.is_root()) team_.copy(all_[root_], own_);
    team_.await();
  }

 private:
  static constexpr std::size_t kLongestShort = 8 << 10;

  [[nodiscard]] int members() const noexcept { return tree_.own.last - tree_.own.first; }
  // Of a member of this subtree. The root's own block counts as empty.
  [[nodiscard]] Count& length(int member) const noexcept {
    return lengths_[member - tree_.own.first];
  }
  [[nodiscard]] bool is_short(int member) const noexcept {
    return static_cast<std::size_t>(length(member)) <= kLongestShort;
  }
  [[nodiscard]] Buffer own_if_short() const noexcept {
    return !tree_.is_root() && is_short(team_.rank) ? own_ : Buffer(no_buffer());
  }
  [[nodiscard]] Slices table() const noexcept {
    const Buffer all(lengths_, team_.size, Datatype::predefined(MPI_COUNT));
    return Slices(all, team_.size).over(all, tree_.own.first);
  }
  [[nodiscard]] Slices room_for_short() const {
    Count* starts = team_.steps.scratch_numbers(members() + 1);
    starts[0] = 0;
    for (int index = 0; index < members(); ++index) {
      starts[index + 1] = starts[index] + (is_short(tree_.own.first + index) ? lengths_[index] : 0);
    }
    return {team_.steps.scratch_bytes(starts[members()]), starts, tree_.own.first};
  }
  // On the root only.
  template <class Visit>
  void for_others(const Visit& visit) const {
    if (!tree_.is_root()) return;
    for_distances(team_, team_.size, 1, [&](int member, int /*opposite*/) { visit(member); });
  }

  Team team_;
  Tree tree_;
  int root_;
  Buffer own_;
  Count* lengths_;
  const Buffer* all_;
};

constexpr std::size_t kLongestSlot = BlockCensus::slot_of(BlockCensus::kSizes - 1);

std::uint64_t block_fingerprint(int from, int to, std::size_t bytes) noexcept {
  const std::uint64_t pair = (std::uint64_t{1} * from << 32 | (to + 1U)) * 0x9e3779b97f4a7c15;
  return ((pair ^ pair >> 29) | 1) * bytes;
}

BlockCensus count_blocks(const Team& team, const Buffer* out, const Buffer* in) noexcept {
  BlockCensus census{};
  for (int member = 0; member < team.size; ++member) {
    const std::size_t bytes = out[member].bytes();
    census.disagreement += block_fingerprint(team.rank, member, bytes) -
                           block_fingerprint(member, team.rank, in[member].bytes());
    if (bytes != 0 && bytes <= kLongestSlot) ++census.blocks[std::bit_width((bytes - 1) / 8)];
  }
  return census;
}

// 0 if the blocks had better go directly, which also finds the ends that disagree.
std::size_t slot_for(const BlockCensus& census, std::uint64_t members) noexcept {
  constexpr std::uint64_t kMostSlotsPerBlock = 8;
  const auto blocks =
      std::accumulate(std::begin(census.blocks), std::end(census.blocks), std::uint64_t{0});
  if (census.disagreement != 0 || blocks <= members * members / kMostSlotsPerBlock) return 0;
  int size = BlockCensus::kSizes - 1;
  while (census.blocks[size] == 0) --size;
  return BlockCensus::slot_of(size);
}

// Carries the blocks that fit a slot, and leaves them empty in the lists.
void exchange_in_slots(const Team& team, std::size_t slot, Buffer* out, Buffer* in,
                       Algorithm& perform) {
  const Slices sent(team.steps.scratch_bytes(slot * team.size), team.size);
  const Slices received(team.steps.scratch_bytes(slot * team.size), team.size);
  std::memset(sent.whole.base, 0, sent.whole.bytes());  // the padding travels too
  const auto for_short = [&](Buffer* blocks, const Slices& slots, const auto& visit) {
    for (int member = 0; member < team.size; ++member) {
      const std::size_t bytes = blocks[member].bytes();
      if (bytes == 0 || bytes > slot) continue;
      visit(blocks[member], Buffer::of_bytes(slots.at(member).base, bytes));
      blocks[member].count = 0;
    }
  };
  for_short(out, sent, [&](const Buffer& user, const Buffer& own) { team.copy(user, own); });
  perform(team, {Kind::alltoall, sent.at(0), received.at(0)});
  for_short(in, received, [&](const Buffer& user, const Buffer& own) { team.copy(own, user); });
}

}  // namespace

void gatherv_tree(const Team& team, const Call& call) {
  const VaryingTree tree(team, call.root, call.receive, call.send);
  team.steps.plan_after([&] { tree.gather_lengths(); }, [tree] { tree.gather(); });
}

void scatterv_tree(const Team& team, const Call& call) {
  const VaryingTree tree(team, call.root, call.send, call.receive);
  team.steps.plan_after([&] { tree.scatter_lengths(); }, [tree] { tree.scatter(); });
}

void alltoallv_doubling(const Team& team, const Call& call, Algorithm& perform) {
  Buffer* const out = list_blocks(team, call.send);
  Buffer* const in = list_blocks(team, call.receive);
  auto* const census = team.steps.scratch_table<BlockCensus>(1);
  *census = count_blocks(team, out, in);
  const auto add_up = [&] {
    const Buffer words(census, sizeof *census / sizeof(std::uint64_t),
                       Datatype::predefined(MPI_UINT64_T));
    perform(without_shared_memory(team),
            {Kind::allreduce, words, words, 0, &Op::predefined(MPI_SUM)});
  };
  team.steps.plan_after(add_up, [=, &perform, team = without_shared_memory(team),
                                 in_place = call.in_place] {
    const std::size_t slot = team.steps.error() == MPI_SUCCESS ? slot_for(*census, team.size) : 0;
    if (slot != 0) exchange_in_slots(team, slot, out, in, perform);
    const Varying sent{{}, {}, nullptr, out};
    const Varying received{{}, {}, nullptr, in};
    Call rest{Kind::alltoallv, {no_buffer(), &sent}, {no_buffer(), &received}};
    rest.in_place = in_place;
    alltoall_direct(team, rest);
    team.await();
  });
}

}  // namespace tern::coll
