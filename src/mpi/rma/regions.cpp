#include "mpi/rma/regions.hpp"

#include <algorithm>

#include "mpid/ch3/neighbor.hpp"
#include "util/memcheck.hpp"

namespace tern::rma {
namespace {

// SplitMix64's scrambling, so that regular addresses make no regular tree.
std::uint64_t priority_of(std::uint64_t address) noexcept {
  address = (address ^ address >> 30) * 0xbf58476d1ce4e5b9;
  address = (address ^ address >> 27) * 0x94d049bb133111eb;
  return address ^ address >> 31;
}

// `find` gives the region at an address, or an empty one. A run may cross adjacent regions, and a
// stripe may skip gaps.
template <class Find>
bool all_attached(Stripes stripes, const Find& find) {
  const auto attached = [&](Bounds rest) {
    while (rest.first < rest.end) {
      const Bounds region = find(rest.first);
      if (region.first == region.end) return false;
      rest.first = region.end;
    }
    return true;
  };
  for (const Stripe& stripe : stripes) {
    if (attached(stripe.bounds().value_or(Bounds{-1, 0}))) continue;
    for (Count run = 0; run < stripe.count; ++run) {
      const Aint first = stripe.offset + run * stripe.stride;
      if (!attached({first, first + stripe.length})) return false;
    }
  }
  return true;
}

}  // namespace

template <class Read>
std::optional<Bounds> Regions::search(Index root, Bounds wanted, const Read& read) noexcept {
  for (Index index = root; index != 0;) {
    const Node* const node = read(index);
    if (node == nullptr) return std::nullopt;
    const bool lies_below = wanted.end <= node->region.first;
    if (!lies_below && wanted.first < node->region.end) return node->region;
    index = lies_below ? node->below : node->above;
  }
  return Bounds{};
}

Bounds Regions::overlap_of(Bounds wanted) const noexcept {
  return search(own_.regions.root, wanted, [&](Index index) { return &nodes_[index]; })
      .value_or(Bounds{});
}

std::optional<Bounds> Regions::search_at(ch3::Vc& owner, Control& control, Aint address) noexcept {
  RegionTree& tree = control.regions;
  const auto guard = tree.lock.hold();
  const std::size_t size = tree.nodes * sizeof(Node);
  const std::byte* const mapped = tree.heap_offset != Control::kNotInHeap && size != 0
                                      ? ch3::shared_heap().address_of(tree.heap_offset, size)
                                      : nullptr;
  if (mapped != nullptr) memcheck::mark_defined(mapped, size);
  Node copy;
  return search(tree.root, {address, address + 1}, [&](Index index) -> const Node* {
    if (mapped != nullptr) return reinterpret_cast<const Node*>(mapped) + index;
    const bool read = ch3::read_memory(owner, tree.address + index * sizeof copy,
                                       std::as_writable_bytes(std::span(&copy, 1)));
    return read ? &copy : nullptr;
  });
}

Regions::Index& Regions::link_towards(Index from, Aint address) noexcept {
  Node& node = nodes_[from];
  return address < node.region.first ? node.below : node.above;
}

void Regions::grow() {
  constexpr std::size_t kFewest = 16;
  const std::size_t count = std::max(2 * nodes_.size(), kFewest);
  if (count > UINT32_MAX) fail(MPI_ERR_RMA_ATTACH, "the window has too many regions; detach some");
  SharedBlock block(count * sizeof(Node), kLine);
  const bool shares = block.commit(0, count * sizeof(Node));
  if (!shares) block = SharedBlock();
  std::vector<Node> vector(shares ? 0 : count);
  const std::span larger(shares ? reinterpret_cast<Node*>(block.data()) : vector.data(), count);
  std::ranges::copy(nodes_, larger.begin());
  for (std::size_t index = count; index-- > nodes_.size();) {
    larger[index] = {.region = {}, .below = free_};
    if (index != 0) free_ = index;
  }

  RegionTree& tree = own_.regions;
  const auto guard = tree.lock.hold();
  tree.nodes = count;
  tree.address = reinterpret_cast<Aint>(larger.data());
  tree.heap_offset = shares ? block.offset() : Control::kNotInHeap;
  nodes_ = larger;
  shared_ = std::move(block);
  private_.swap(vector);
}

void Regions::attach(Aint address, Aint size) {
  if (size == 0) return void(empty_.insert(address));
  Aint end = 0;
  if (address <= 0 || __builtin_add_overflow(address, size, &end)) {
    fail(MPI_ERR_RMA_ATTACH,
         "{} bytes at {:#x} are not memory of this process; check base and size", size, address);
  }
  if (const Bounds other = overlap_of({address, end}); other.first != other.end) {
    fail(MPI_ERR_RMA_ATTACH,
         "{} bytes at {:#x} overlap the {} that are attached at {:#x}; detach those first", size,
         address, other.end - other.first, other.first);
  }
  if (free_ == 0) grow();
  const Index added = std::exchange(free_, nodes_[free_].below);
  Node& node = nodes_[added] = {{address, end}, 0, 0, priority_of(address)};
  memcheck::mark_defined(reinterpret_cast<void*>(address), size);

  const auto guard = own_.regions.lock.hold();
  Index* link = &own_.regions.root;
  while (*link != 0 && nodes_[*link].priority > node.priority) link = &link_towards(*link, address);
  // The subtree whose place it takes is split between its two sides.
  Index* below = &node.below;
  Index* above = &node.above;
  for (Index rest = std::exchange(*link, added); rest != 0;) {
    Index*& side = nodes_[rest].region.first < address ? below : above;
    *side = rest;
    side = &link_towards(rest, address);
    rest = std::exchange(*side, 0);
  }
}

void Regions::detach(Aint address) {
  Index* link = &own_.regions.root;
  while (*link != 0 && nodes_[*link].region.first != address) link = &link_towards(*link, address);
  if (*link == 0) {
    if (empty_.extract(address)) return;
    fail(MPI_ERR_RMA_ATTACH,
         "nothing is attached at {:#x}; give the address that was given to MPI_Win_attach",
         address);
  }
  const auto guard = own_.regions.lock.hold();
  Node gone = std::exchange(nodes_[*link], {.region = {}, .below = free_});
  free_ = *link;
  // Its two sides are merged in its place.
  while (gone.below != 0 && gone.above != 0) {
    Index& side =
        nodes_[gone.below].priority > nodes_[gone.above].priority ? gone.below : gone.above;
    *link = side;
    link = &link_towards(side, address);
    side = *link;
  }
  *link = gone.below != 0 ? gone.below : gone.above;
  ++own_.detachments;
}

void Regions::mark_defined() const noexcept {
  for (const Node& node : nodes_) {
    const Bounds& region = node.region;
    memcheck::mark_defined(reinterpret_cast<void*>(region.first), region.end - region.first);
  }
}

bool Regions::hold(Stripes stripes) const noexcept {
  return all_attached(stripes, [&](Aint address) { return overlap_of({address, address + 1}); });
}

std::optional<bool> Regions::hold_at(ch3::Vc& owner, Control& control, Stripes stripes) noexcept {
  const std::uint64_t detachments = control.detachments;
  if (last_found_.control != &control || last_found_.detachments != detachments) {
    last_found_ = {&control, detachments, {}};
  }
  bool readable = true;
  const bool held = all_attached(stripes, [&](Aint address) {
    Bounds& last = last_found_.region;
    if (address < last.first || address >= last.end) {
      const std::optional<Bounds> found = search_at(owner, control, address);
      readable = readable && found.has_value();
      last = found.value_or(Bounds{});
    }
    return last;
  });
  return readable ? std::optional(held) : std::nullopt;
}

}  // namespace tern::rma
