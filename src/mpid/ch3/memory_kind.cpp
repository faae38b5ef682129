#include "mpid/ch3/memory_kind.hpp"

namespace tern::ch3 {

MemoryKind detail::ask_driver(Buffer buffer) noexcept {
  switch (allocation_of(buffer).residence) {
    case gpu::Residence::pinned:
      return MemoryKind::pinned;
    case gpu::Residence::device:
      return MemoryKind::device;
    case gpu::Residence::managed:
      return MemoryKind::managed;
    case gpu::Residence::pageable:
      break;
  }
  return memory_kind_of(buffer.first_byte());
}

}  // namespace tern::ch3
