#include "mpid/ch3/protocol/fabric_rendezvous.hpp"

#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "netmod/fabric_netmod.hpp"

namespace tern::ch3 {

namespace {

using netmod::FabricNetmod;

// A fabric that reaches GPUs, and the one run of a request's data that it would move.
struct FabricRun {
  FabricNetmod& fabric;
  FabricNetmod::Memory memory;
};

std::optional<FabricRun> fabric_run(const Request& request,
                                    const nemesis::PollList::Entry* entry) noexcept {
  auto* const fabric =
      entry != nullptr ? dynamic_cast<FabricNetmod*>(entry->netmod.get()) : nullptr;
  if (fabric == nullptr || !fabric->reaches_gpus()) return std::nullopt;
  const Payload& payload = request.payload;
  if (payload.contiguous()) {
    return {{*fabric, {{payload.next_byte(), payload.remaining()}, std::nullopt}}};
  }
  const GpuPayload* const on_gpu = payload.on_gpu();
  if (on_gpu == nullptr || !on_gpu->buffer.contiguous() || on_gpu->must_avoid_driver()) {
    return std::nullopt;
  }
  // No card reaches managed memory.
  const gpu::Allocation allocation = allocation_of(on_gpu->buffer);
  if (allocation.residence != gpu::Residence::device) return std::nullopt;
  return {{*fabric, {{on_gpu->buffer.first_byte(), payload.remaining()}, allocation.device}}};
}

std::optional<FabricRun> connected_run(const Request& request) noexcept {
  return fabric_run(request, request.vc->endpoint != nullptr ? request.vc->netmod : nullptr);
}

}  // namespace

bool may_read_by_fabric(const Request& receive) noexcept {
  return receive.vc->path == Path::network && fabric_run(receive, receive.vc->heard_through);
}

void expose_to_fabric(Request& send, std::uint32_t receive) noexcept {
  const std::optional<FabricRun> run = connected_run(send);
  const auto region =
      run ? run->fabric.expose(*send.vc->endpoint, run->memory, &send) : std::nullopt;
  if (!region) return;
  send.duties |= Request::kExposed;
  send.prepare({kRead, receive, 0, 0}, Read{region->address, region->key, send.index});
}

bool start_fabric_read(Request& receive, const Read& read, Fin fin) noexcept {
  const Vc& sender = *receive.vc;
  const std::optional<FabricRun> run = connected_run(receive);
  if (!run ||
      !run->fabric.read(*sender.endpoint, {read.address, read.key}, run->memory, &receive)) {
    return false;
  }
  sender.vci.netmods.refresh(*sender.netmod);
  receive.stage = Request::Stage::copying;
  receive.prepare({kFin, static_cast<std::uint32_t>(read.send), 0, 0}, fin);
  if (receive.tracked()) receive.transfer.transport = Transport::gpu_fabric;
  return true;
}

}  // namespace tern::ch3
