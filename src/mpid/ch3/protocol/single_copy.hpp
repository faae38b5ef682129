// One copy between this process's buffer and one of another rank of the node: by loads and stores
// if that lies in the shared heap, and otherwise by cross-memory attach.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Below this the pipeline beats cross-memory attach, on pages of any size.
constexpr std::size_t kShortestKernelCopy = 256 << 10;

// How a neighbour can reach that run of host memory.
Region offer_region(Vci& vci, Bytes run) noexcept;

// Whether a copy may succeed. If so, it may still fail at any time, having copied a part.
bool within_reach(Vc& owner, Region region, std::size_t length) noexcept;
// All that `to` has room for, which must be one run unless the region is in the heap.
bool copy_all_from(Vc& owner, Region region, Payload& to) noexcept;
// Between that run here, and the part that starts at `offset` of a region of `message` bytes.
bool copy_run(Vc& owner, Region region, std::size_t message, std::size_t offset,
              std::span<std::byte> here, nemesis::CrossMemory::Direction direction) noexcept;

constexpr Fin::Copy copy_for(Place source) noexcept {
  return source == Place::shared_heap ? Fin::Copy::shared_heap : Fin::Copy::cross_memory;
}
// For the request's record, if it has one.
void note_single_copy(Request& request, Fin::Copy copy) noexcept;

// For a message that this process sends to itself.
void copy_within_process(Payload& from, Payload& to) noexcept;

}  // namespace tern::ch3
