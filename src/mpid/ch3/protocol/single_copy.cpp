#include "mpid/ch3/protocol/single_copy.hpp"

#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "util/memcheck.hpp"

namespace tern::ch3 {

Region offer_region(Vci& vci, Bytes run) noexcept {
  const std::optional<std::uint64_t> offset = vci.device.heap.offset_of(run.data(), run.size());
  if (offset) return {*offset, Place::shared_heap};
  const bool huge = run.size() >= kShortestKernelCopy && vci.buffer_uses.count(run);
  return {reinterpret_cast<std::uint64_t>(run.data()), Place::private_memory, huge};
}

bool within_reach(Vc& owner, Region region, std::size_t length) noexcept {
  Device& device = owner.vci.device;
  if (region.place == Place::shared_heap) {
    return device.heap.address_of(region.address, length) != nullptr;
  }
  return region.place == Place::private_memory && !owner.memory.refused() &&
         device.tuning.cross_memory != Tuning::CrossMemory::off;
}

bool copy_all_from(Vc& owner, Region region, Payload& to) noexcept {
  if (to.contiguous()) {
    return copy_run(owner, region, to.remaining(), 0, {to.next_byte(), to.remaining()},
                    nemesis::CrossMemory::Direction::read);
  }
  const std::byte* const from = owner.vci.device.heap.address_of(region.address, to.remaining());
  memcheck::mark_defined(from, to.remaining());
  to.write({from, to.remaining()});
  return true;
}

bool copy_run(Vc& owner, Region region, std::size_t message, std::size_t offset,
              std::span<std::byte> here, nemesis::CrossMemory::Direction direction) noexcept {
  Device& device = owner.vci.device;
  if (region.place != Place::shared_heap) {
    iovec there{reinterpret_cast<void*>(region.address + offset), here.size()};
    return owner.memory.copy(device.segment.state(owner.host_rank), direction, {&there, 1},
                             here.data());
  }
  std::byte* const there = device.heap.address_of(region.address + offset, here.size());
  const bool reads = direction == nemesis::CrossMemory::Direction::read;
  if (reads) memcheck::mark_defined(there, here.size());
  copy_part_of(message, reads ? here.data() : there, reads ? there : here.data(), here.size());
  return true;
}

void note_single_copy(Request& request, Fin::Copy copy) noexcept {
  if (!request.tracked()) return;
  Transport& transport = request.transfer.transport;
  if (copy == Fin::Copy::cross_memory) transport = Transport::cross_memory;
  if (copy == Fin::Copy::shared_heap) transport = Transport::shared_heap;
  if (copy == Fin::Copy::exported) {
    transport = request.packet.kind == kRead ? Transport::gpu_fabric : Transport::gpu_ipc;
  }
}

void copy_within_process(Payload& from, Payload& to) noexcept {
  GpuPayload* const source = from.on_gpu();
  GpuPayload* const target = to.on_gpu();
  if (source != nullptr && target != nullptr && !target->must_avoid_driver()) {
    return target->attempt([&] { copy_with_gpu(source->buffer, target->buffer, to.remaining()); });
  }
  if (to.contiguous()) return from.read(to.next_byte(), to.remaining());
  constexpr std::size_t kPiece = 32768;
  while (to.remaining() != 0) {
    const Bytes piece = from.view(std::min(to.remaining(), kPiece));
    to.write(piece);
    from.skip(piece.size());
  }
}

}  // namespace tern::ch3
