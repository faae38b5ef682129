// A provider's endpoints, at most one for each interface.
//
// A provider that works over IP binds an endpoint to one address, which may be a dead end for some
// peers. A lifeline has found a way that works, so its pair uses the endpoints at its two ends.
#pragma once

#include <vector>

#include "netmod/ofi/fabric.hpp"

namespace tern::netmod::ofi {

class Fabrics {
 public:
  // Opens the first, or throws. The others are opened at need.
  explicit Fabrics(std::vector<Choice> choices);

  [[nodiscard]] Fabric& first() noexcept { return *entries_.front().fabric; }
  // The one with that address if there can be one, or else the first. It is then in use.
  Fabric& at(const std::optional<IpAddress>& ip) noexcept;
  // No peer knows of any other, so no other needs polling.
  [[nodiscard]] const std::vector<Fabric*>& in_use() const noexcept { return in_use_; }

 private:
  struct Entry {
    Choice choice;  // has no info once it has been tried
    std::unique_ptr<Fabric> fabric;
  };

  std::vector<Entry> entries_;
  std::vector<Fabric*> in_use_;
};

}  // namespace tern::netmod::ofi
