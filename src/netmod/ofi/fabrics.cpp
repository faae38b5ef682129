#include "netmod/ofi/fabrics.hpp"

#include <algorithm>

#include "util/error.hpp"

namespace tern::netmod::ofi {

Fabrics::Fabrics(std::vector<Choice> choices) {
  for (Choice& choice : choices) entries_.push_back({std::move(choice), nullptr});
  entries_.front().fabric = std::make_unique<Fabric>(entries_.front().choice);
}

Fabric& Fabrics::at(const std::optional<IpAddress>& ip) noexcept {
  Fabric* fabric = &first();
  for (Entry& entry : entries_) {
    if (entry.choice.ip != ip) continue;
    try {
      if (entry.choice.info) entry.fabric = std::make_unique<Fabric>(entry.choice);
    } catch (const Error&) {
      // The first may serve too. If it does not, its session says so.
    }
    if (entry.fabric) fabric = entry.fabric.get();
  }
  if (std::count(in_use_.begin(), in_use_.end(), fabric) == 0) in_use_.push_back(fabric);
  return *fabric;
}

}  // namespace tern::netmod::ofi
