#include "stats/names.hpp"

#include "coll/core/activity.hpp"
#include "mpid/ch3/instance.hpp"
#include "netmod/fabric_netmod.hpp"

namespace tern::stats {
namespace {

constexpr int kPlugIn = static_cast<int>(ch3::Transport::netmod);
constexpr int kTcp = 9;
constexpr int kLibfabric = 10;
constexpr int kGpuIpc = 11;
constexpr int kGpuFabric = 12;
static_assert(static_cast<int>(ch3::Transport::shared_window) + 1 == kTcp);

std::string fabric_provider() {
  for (const auto& entry : ch3::device().first.netmods.entries()) {
    if (entry.name != "ofi") continue;
    const auto* fabric = dynamic_cast<const netmod::FabricNetmod*>(entry.netmod.get());
    if (fabric != nullptr) return fabric->provider;
  }
  return "";
}

// Whether a GPU's data passed through a host buffer of the library's.
bool is_staged(const ch3::Transfer& transfer) noexcept {
  const bool from_gpu = is_on_gpu(transfer.source_memory);
  const bool to_gpu = is_on_gpu(transfer.destination_memory);
  if (transfer.transport >= ch3::Transport::gpu_ipc) return false;
  const bool within_gpu = from_gpu && to_gpu && transfer.transport == ch3::Transport::self &&
                          transfer.protocol != ch3::Protocol::eager;
  return (from_gpu || to_gpu) && !within_gpu;
}

Carrier carrier_of(const ch3::Transfer& transfer) {
  const int code = transport_code(transfer);
  Carrier carrier{kTransportNames[code],
                  code == kLibfabric || code == kGpuFabric ? fabric_provider() : ""};
  if (code == kPlugIn) carrier.transport = transfer.netmod != nullptr ? transfer.netmod : "netmod";
  if (is_staged(transfer)) carrier.transport.insert(0, "staged ");
  return carrier;
}

}  // namespace

int transport_code(const ch3::Transfer& transfer) noexcept {
  if (transfer.transport == ch3::Transport::netmod && transfer.netmod != nullptr) {
    const std::string_view netmod = transfer.netmod;
    if (netmod == "tcp") return kTcp;
    if (netmod == "ofi") return kLibfabric;
  }
  if (transfer.transport == ch3::Transport::gpu_ipc) return kGpuIpc;
  if (transfer.transport == ch3::Transport::gpu_fabric) return kGpuFabric;
  return static_cast<int>(transfer.transport);
}

Route route_of(const ch3::Transfer& transfer) {
  return {std::string(coll::name_of(transfer.activity)), carrier_of(transfer),
          kProtocolNames[static_cast<int>(transfer.protocol)],
          std::string(ch3::name_of(transfer.source_memory)),
          std::string(ch3::name_of(transfer.destination_memory))};
}

}  // namespace tern::stats
