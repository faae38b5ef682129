// The memory that is attached to a dynamic window. The owner keeps a sorted list in its private
// memory, and the ranks of its node search that by cross-memory attach.
#pragma once

#include <optional>
#include <vector>

#include "datatype/stripes.hpp"
#include "mpi/rma/control.hpp"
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
  // The same of another rank of this node. Nothing if its memory cannot be read.
  std::optional<bool> hold_at(ch3::Vc& owner, Control& control, Stripes stripes) noexcept;

  // For memcheck.
  void mark_defined() const noexcept;

 private:
  void publish() noexcept;

  Control& own_;
  std::vector<Bounds> sorted_;
  std::vector<Aint> empty_;  // the addresses of regions of no bytes

  // The region that was last found at another rank.
  struct {
    const Control* control = nullptr;
    std::uint64_t detachments = 0;
    Bounds region;
  } last_found_;
};

}  // namespace tern::rma
