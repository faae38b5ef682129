#include "mpid/ch3/memory_kind.hpp"

#include <array>

namespace tern::ch3 {

std::string_view name_of(MemoryKind kind) noexcept {
  constexpr std::array kNames{"unknown", "system", "mpi:alloc_mem", "mpi:win_allocate",
                              "mpi:win_allocate_shared"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace tern::ch3
