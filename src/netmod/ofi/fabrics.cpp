#include "netmod/ofi/fabrics.hpp"

#include <algorithm>

#include "util/error.hpp"

namespace tern::netmod::ofi {

Fabrics::Fabrics(std::vector<Choice> choices) {
  for (Choice& choice : choices) entries_.push_back({std::move(choice), nullptr});
  entries_.front().open();
}

Fabric& Fabrics::Entry::open() {
  if (!fabric) fabric = std::make_unique<Fabric>(choice);
  return *fabric;
}

Fabric& Fabrics::at(const std::optional<IpAddress>& ip) {
  Fabric* fabric = nullptr;
  for (Entry& entry : entries_) {
    try {
      if (entry.choice.ip == ip) fabric = &entry.open();
    } catch (const Error&) {
      // The first may serve too. If it does not, its connection says so.
    }
  }
  if (fabric == nullptr) fabric = &entries_.front().open();
  if (std::count(in_use_.begin(), in_use_.end(), fabric) == 0) in_use_.push_back(fabric);
  return *fabric;
}

void Fabrics::retire(const Fabric& fabric) {
  for (Entry& entry : entries_) {
    if (entry.fabric.get() == &fabric) retired_.push_back(std::move(entry.fabric));
  }
}

void Fabrics::close(const Fabric& retired) noexcept {
  std::erase(in_use_, &retired);
  std::erase_if(retired_, [&](const auto& each) { return each.get() == &retired; });
}

}  // namespace tern::netmod::ofi
