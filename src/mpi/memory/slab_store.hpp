// The side of a node's first rank, which finds the place of a slab and later gives it up. Slabs lie
// in the shared heap unless they are large for it. A few freed ones are kept, committed and mapped,
// for the next window of the same shape.
#pragma once

#include <vector>

#include "mpi/memory/room.hpp"
#include "mpid/ch3/memory.hpp"

namespace tern::mpi {

// The layout of a slab, which each rank of the node works out alike. The control areas come first.
struct SlabShape {
  struct Part {
    int owner;  // its rank in the job, so that a slab is reused only where its pages are local
    std::uint64_t offset;
    std::uint64_t size;
    bool operator==(const Part&) const = default;
  };

  ch3::MemoryKind kind = ch3::MemoryKind::unknown;
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
  std::uint64_t control_stride = 0;
  // Whether it is whole pages, which its ranks commit. Otherwise every part is less than a page,
  // the slab shares pages with others, and the first rank commits it all.
  bool paged = false;
  bool may_use_heap = true;
  std::vector<Part> parts;

  bool operator==(const SlabShape&) const = default;
};

// Counts bytes against TERN_SHM_LIMIT, or throws MPI_ERR_NO_MEM.
void charge_or_fail(std::uint64_t bytes);

// The first rank's hold on a slab's place and memory.
class SlabLease {
 public:
  // Checks the limits and commits nothing. Throws MPI_ERR_NO_MEM.
  explicit SlabLease(SlabShape shape);
  SlabLease(const SlabLease&) = delete;
  SlabLease& operator=(const SlabLease&) = delete;
  ~SlabLease();

  [[nodiscard]] std::uint64_t offset() const noexcept { return place_.offset; }
  [[nodiscard]] bool committed() const noexcept { return committed_; }
  // From now on, each part's owner holds the promise of its bytes.
  void hand_over_parts() noexcept;
  // Call once every part has been committed.
  void set_committed() noexcept;

 private:
  bool take_from_cache();
  void take_new();

  SlabShape shape_;
  ch3::Extent place_;
  std::optional<Promise> promise_;
  bool committed_ = false;
};

}  // namespace tern::mpi
