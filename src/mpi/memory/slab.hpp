// The memory of one window: a slab on each node, which holds a part and a control area for each of
// the communicator's ranks there. A slab adds at most one mapping to a process, and no descriptor.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "mpid/ch3/memory_kind.hpp"

namespace tern {
class Comm;
class Info;
}  // namespace tern

namespace tern::mpi {

// What mpi_minimum_memory_alignment asks for, and at least a cache line. `info` may be null.
// Throws unless it is a power of two.
std::size_t alignment_for(const Info* info);

struct SlabRequest {
  std::size_t size = 0;        // of this rank's part; may be zero
  std::size_t alignment = 64;  // a power of two
  // If any rank of a node asks, the parts there follow each other in rank order without gaps, and
  // only the first is aligned.
  bool contiguous = false;

  // The rest is the same on all ranks, but for the content of the facts.
  ch3::MemoryKind kind = ch3::MemoryKind::win_allocate;  // or win_allocate_shared
  std::size_t control_size = 0;
  std::span<const std::byte> own_facts{};  // a few bytes that travel with the first exchange
  std::span<std::byte> all_facts{};        // receives every rank's, in rank order
};

class Slab {
 public:
  Slab() noexcept;
  // Collective over an intracommunicator. On return every part is backed by memory, with any
  // content, and every control area of this node is zeroed and may be used at once. If any rank
  // cannot have its memory, all throw MPI_ERR_NO_MEM and nothing is kept.
  Slab(Comm& comm, const SlabRequest& request);
  Slab(Slab&& other) noexcept;
  Slab& operator=(Slab&& other) noexcept;
  // Local, but the memory may be reused at once: every rank must have finished with it, as after
  // a barrier.
  ~Slab();

  // Of any rank.
  [[nodiscard]] std::size_t size_of(int rank) const noexcept { return places_[rank].size; }
  // Null for a rank on another node, and only then.
  [[nodiscard]] std::byte* part(int rank) const noexcept { return places_[rank].part; }
  // Likewise. Each starts on a cache line, and shares none with another or with a part.
  [[nodiscard]] std::byte* control(int rank) const noexcept { return places_[rank].control; }
  // Whether all ranks are on this node.
  [[nodiscard]] bool on_one_node() const noexcept { return on_one_node_; }

 private:
  struct Place {
    std::byte* part = nullptr;
    std::byte* control = nullptr;
    std::size_t size = 0;
  };
  struct Backing;

  std::vector<Place> places_;  // by rank
  std::unique_ptr<Backing> backing_;
  bool on_one_node_ = false;
};

}  // namespace tern::mpi
