#include "mpid/ch3/protocol/single_copy.hpp"

#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "util/memcheck.hpp"

namespace tern::ch3 {

namespace {

// Two cores copying through a ring beat the kernel's single copy, unless they cannot both run.
bool prefers_cross_memory(Vci& vci, std::size_t bytes) noexcept {
  const Tuning& tuning = vci.device.tuning;
  if (tuning.cross_memory != Tuning::CrossMemory::automatic) {
    return tuning.cross_memory == Tuning::CrossMemory::on;
  }
  return bytes > tuning.eager_limit && vci.crowded();
}

bool copy_from_heap(SharedHeap& heap, std::uint64_t offset, Payload& to) noexcept {
  const std::byte* const from = heap.address_of(offset, to.remaining());
  if (from == nullptr) return false;
  memcheck::mark_defined(from, to.remaining());
  to.write({from, to.remaining()});
  return true;
}

bool copy_across_processes(Vc& sender, std::uint64_t address, const Payload& to) noexcept {
  return to.contiguous() && prefers_cross_memory(sender.vci, to.remaining()) &&
         sender.memory.read(sender.vci.device.segment.state(sender.host_rank), address,
                            {to.next_byte(), to.remaining()});
}

}  // namespace

void say_where_data_lies(const Device& device, const std::byte* data, Rts& rts) noexcept {
  const std::optional<std::uint64_t> offset = device.heap.offset_of(data, rts.length);
  rts.place = offset ? Rts::Place::shared_heap : Rts::Place::private_memory;
  rts.address = offset.value_or(reinterpret_cast<std::uint64_t>(data));
}

Fin::Copy copy_from_sender(Vc& sender, const Rts& rts, Payload& to) noexcept {
  if (sender.path != Path::segment) return Fin::Copy::none;
  if (rts.place == Rts::Place::shared_heap &&
      copy_from_heap(sender.vci.device.heap, rts.address, to)) {
    return Fin::Copy::shared_heap;
  }
  if (rts.place == Rts::Place::private_memory && copy_across_processes(sender, rts.address, to)) {
    return Fin::Copy::cross_memory;
  }
  return Fin::Copy::none;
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
