#include "stats/names.hpp"

#include "coll/activity.hpp"
#include "mpid/ch3/engine.hpp"
#include "netmod/fabric_netmod.hpp"

namespace tern::stats {
namespace {

std::string fabric_provider() {
  for (const auto& entry : ch3::engine().netmods.entries()) {
    if (entry.name != "ofi") continue;
    const auto* fabric = dynamic_cast<const netmod::FabricNetmod*>(entry.netmod.get());
    if (fabric != nullptr) return fabric->provider;
  }
  return "";
}

Carrier netmod_carrier(std::string_view name) {
  if (name == "tcp") return {"TCP", ""};
  if (name == "ofi") return {"libfabric", fabric_provider()};
  return {std::string(name), ""};
}

Carrier carrier_of(const ch3::Transfer& transfer) {
  switch (transfer.transport) {
    case ch3::Transport::self:
      return {"self", ""};
    case ch3::Transport::fastbox:
      return {"fastbox", ""};
    case ch3::Transport::queue:
      return {"queue", ""};
    case ch3::Transport::pipelined:
      return {"pipelined copy", ""};
    case ch3::Transport::cross_memory:
      return {"cross-memory attach", ""};
    case ch3::Transport::shared_heap:
      return {"shared heap", ""};
    case ch3::Transport::shared_board:
      return {"shared board", ""};
    case ch3::Transport::shared_window:
      return {"shared window", ""};
    case ch3::Transport::netmod:
      break;
  }
  return netmod_carrier(transfer.netmod != nullptr ? transfer.netmod : "netmod");
}

const char* name_of(ch3::Protocol protocol) noexcept {
  if (protocol == ch3::Protocol::eager) return "eager";
  return protocol == ch3::Protocol::rendezvous ? "rendezvous" : "direct";
}

}  // namespace

Route route_of(const ch3::Transfer& transfer) {
  return {std::string(coll::name_of(transfer.activity)), carrier_of(transfer),
          name_of(transfer.protocol), std::string(ch3::name_of(transfer.source_memory)),
          std::string(ch3::name_of(transfer.destination_memory))};
}

}  // namespace tern::stats
