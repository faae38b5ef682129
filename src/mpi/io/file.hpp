// An open file.
#pragma once

#include "comm/comm_owner.hpp"
#include "mpi/io/handle.hpp"

namespace tern {

class File : public CommOwner, public Handled<File, 0> {
 public:
  using CommOwner::CommOwner;
  [[nodiscard]] int owner_handle() const override { return handle(); }
};

}  // namespace tern
