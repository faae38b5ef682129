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

  // Only until one is retired.
  [[nodiscard]] Fabric& first() noexcept { return *entries_.front().fabric; }
  // The one with that address if there can be one, or else the first. It is then in use. Throws
  // if neither can be opened.
  Fabric& at(const std::optional<IpAddress>& ip);
  // No peer knows of any other, so no other needs polling.
  [[nodiscard]] const std::vector<Fabric*>& in_use() const noexcept { return in_use_; }

  // From now on at() opens another in its place. It stays in use until it is closed.
  void retire(const Fabric& fabric);
  [[nodiscard]] const std::vector<std::unique_ptr<Fabric>>& retired() const noexcept {
    return retired_;
  }
  void close(const Fabric& retired) noexcept;

 private:
  struct Entry {
    Fabric& open();

    Choice choice;
    std::unique_ptr<Fabric> fabric;
  };

  std::vector<Entry> entries_;
  std::vector<std::unique_ptr<Fabric>> retired_;
  std::vector<Fabric*> in_use_;
};

}  // namespace tern::netmod::ofi
