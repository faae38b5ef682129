// The memory that is attached to a dynamic window. The owner keeps it in a treap, a search tree
// that random priorities keep shallow. Its nodes lie in one array and name each other by index, so
// the other ranks of the node can search it: in the shared heap, or by cross-memory attach if that
// has no room.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "datatype/stripes.hpp"
#include "mpi/rma/control.hpp"
#include "mpi/rma/shared_block.hpp"
#include "mpid/ch3/process.hpp"

namespace tern::rma {

class Regions {
 public:
  explicit Regions(Control& own) noexcept : own_(own) {}

  // Both throw MPI_ERR_RMA_ATTACH for what is not allowed.
  void attach(Aint address, Aint size);
  void detach(Aint address);

  // Whether all of the stripes, which have bounds, are attached here.
  [[nodiscard]] bool hold(Stripes stripes) const noexcept;
  // The same of another rank of this node. Nothing if its tree cannot be read.
  std::optional<bool> hold_at(ch3::Vc& owner, Control& control, Stripes stripes) noexcept;

  // For memcheck.
  void mark_defined() const noexcept;

 private:
  using Index = std::uint32_t;  // 0 is no node
  struct Node {
    Bounds region;    // empty while it is free
    Index below = 0;  // or the next free node
    Index above = 0;
    std::uint64_t priority = 0;  // no child has a higher one
  };

  // A region that overlaps those bytes, or an empty one. `read` gives a node, or null if it fails.
  template <class Read>
  static std::optional<Bounds> search(Index root, Bounds wanted, const Read& read) noexcept;
  static std::optional<Bounds> search_at(ch3::Vc& owner, Control& control, Aint address) noexcept;
  [[nodiscard]] Bounds overlap_of(Bounds wanted) const noexcept;
  // The link from that node towards the address.
  Index& link_towards(Index from, Aint address) noexcept;
  void grow();

  Control& own_;
  std::span<Node> nodes_;  // in one of the next two
  SharedBlock shared_;
  std::vector<Node> private_;
  Index free_ = 0;
  std::multiset<Aint> empty_;  // the addresses of regions of no bytes

  // The region that was last found at another rank.
  struct {
    const Control* control = nullptr;
    std::uint64_t detachments = 0;
    Bounds region;
  } last_found_;
};

}  // namespace tern::rma
