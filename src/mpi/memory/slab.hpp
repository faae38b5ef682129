// The memory of one window: a slab on each node, which holds a part and a control area for each of
// the communicator's ranks there. A slab adds at most one mapping to a process, and no descriptor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "mpid/ch3/memory.hpp"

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
  // cannot have its memory, all throw MPI_ERR_NO_MEM and nothing is kept. For
  // win_allocate_shared the node is all the ranks, of whatever jobs, or all throw
  // MPI_ERR_RMA_SHARED.
  Slab(Comm& comm, const SlabRequest& request);
  Slab(Slab&& other) noexcept;
  Slab& operator=(Slab&& other) noexcept;
  // Local, but the memory may be reused at once: every rank must have finished with it, as after
  // a barrier.
  ~Slab();

  // Null for a rank on another node, and only then.
  [[nodiscard]] std::byte* part(int rank) const noexcept {
    const Place* const place = find(rank);
    return place != nullptr ? base_ + place->offset : nullptr;
  }
  // Likewise. Each starts on a cache line, and shares none with another or with a part.
  [[nodiscard]] std::byte* control(int rank) const noexcept {
    const Place* const place = find(rank);
    return place != nullptr ? base_ + control_stride_ * (place - places_.data()) : nullptr;
  }
  // Whether all ranks are on this node.
  [[nodiscard]] bool on_one_node() const noexcept { return on_one_node_; }

  // One for each rank of the node, in order. They lie in the slab, after the control areas, since a
  // copy in each rank would be quadratic. The first rank writes them.
  struct Place {
    int rank;
    std::uint64_t offset;  // of its part
  };
  [[nodiscard]] std::span<const Place> places() const noexcept { return places_; }

 private:
  struct Backing;

  [[nodiscard]] const Place* find(int rank) const noexcept {
    const std::size_t guess = rank - places_.front().rank;
    return guess < places_.size() && places_[guess].rank == rank ? &places_[guess] : search(rank);
  }
  [[nodiscard]] const Place* search(int rank) const noexcept;

  std::byte* base_ = nullptr;
  std::size_t control_stride_ = 0;
  std::span<const Place> places_;
  std::unique_ptr<Backing> backing_;
  bool on_one_node_ = false;
};

}  // namespace tern::mpi
