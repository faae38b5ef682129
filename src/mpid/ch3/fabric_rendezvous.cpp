#include "mpid/ch3/fabric_rendezvous.hpp"

#include <bit>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/gpu_payload.hpp"
#include "netmod/fabric_netmod.hpp"

namespace tern::ch3 {
namespace {

using netmod::FabricNetmod;
using KeyHalves = std::array<std::int32_t, 2>;

// Null unless it reaches GPUs.
FabricNetmod* gpu_fabric(const nemesis::PollList::Entry* entry) noexcept {
  auto* const fabric =
      entry != nullptr ? dynamic_cast<FabricNetmod*>(entry->netmod.get()) : nullptr;
  return fabric != nullptr && fabric->reaches_gpus() ? fabric : nullptr;
}

// No card reaches managed memory.
std::optional<FabricNetmod::Memory> one_run(const Payload& payload) noexcept {
  if (payload.contiguous()) return {{{payload.next_byte(), payload.remaining()}, std::nullopt}};
  const GpuPayload* const on_gpu = payload.on_gpu();
  if (on_gpu == nullptr || !on_gpu->buffer.contiguous() || must_avoid_driver()) return std::nullopt;
  const gpu::Allocation allocation = allocation_of(on_gpu->buffer);
  if (allocation.residence != gpu::Residence::device) return std::nullopt;
  return {{{on_gpu->buffer.first_byte(), payload.remaining()}, allocation.device}};
}

}  // namespace

bool may_read_by_fabric(const Request& receive, const Vc& sender) noexcept {
  return sender.path == Path::network && gpu_fabric(sender.heard_through) != nullptr &&
         one_run(receive.payload);
}

bool expose_to_fabric(Request& send, std::uint32_t receive) noexcept {
  const Vc& peer = *send.peer;
  FabricNetmod* const fabric = peer.endpoint != nullptr ? gpu_fabric(peer.netmod) : nullptr;
  const auto memory = fabric != nullptr ? one_run(send.payload) : std::nullopt;
  const auto region = memory ? fabric->expose(*peer.endpoint, *memory, &send) : std::nullopt;
  if (!region) return false;
  const auto key = std::bit_cast<KeyHalves>(region->key);
  send.duties |= Request::kExposed;
  send.packet = {kRead, receive, key[0], key[1]};
  send.terms.address = region->address;
  return true;
}

void withdraw_from_fabric(Request& send) noexcept {
  if ((send.duties & Request::kExposed) == 0) return;
  send.duties &= ~Request::kExposed;
  const Vc& peer = *send.peer;
  if (peer.endpoint != nullptr) gpu_fabric(peer.netmod)->withdraw(*peer.endpoint, &send);
}

bool start_fabric_read(Request& receive, const Header& header, const Terms& terms) noexcept {
  const Vc& peer = *receive.peer;
  FabricNetmod* const fabric = peer.endpoint != nullptr ? gpu_fabric(peer.netmod) : nullptr;
  const auto memory = fabric != nullptr ? one_run(receive.payload) : std::nullopt;
  const auto key = std::bit_cast<std::uint64_t>(KeyHalves{header.source, header.tag});
  if (!memory || !fabric->read(*peer.endpoint, {terms.address, key}, *memory, &receive)) {
    return false;
  }
  engine().netmods.refresh(*peer.netmod);
  receive.stage = Request::Stage::copying;
  receive.packet = {kTaken, terms.request, 0, 0};
  receive.terms.copied = 1;
  if (receive.tracked()) receive.transfer.transport = Transport::gpu_fabric;
  return true;
}

}  // namespace tern::ch3
