// A window.
#pragma once

#include <string>

#include "comm/comm_owner.hpp"

namespace tern {

class Window : public CommOwner, public Handled<Window, MPI_WIN_NULL> {
 public:
  using CommOwner::CommOwner;
  [[nodiscard]] int owner_handle() const override { return handle(); }

  std::string name;
  Attributes attributes;
};

}  // namespace tern
