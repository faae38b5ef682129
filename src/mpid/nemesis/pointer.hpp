// In shared memory, a Pointer says where other shared memory lies, the same in every mapping. Both
// places must lie in one mapping.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tern::nemesis {

class Pointer {
 public:
  void aim_at(const std::byte* target) noexcept {
    distance_ = reinterpret_cast<std::intptr_t>(target) - reinterpret_cast<std::intptr_t>(this);
  }
  [[nodiscard]] std::byte* target() const noexcept {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(this) + distance_);
  }

 private:
  std::intptr_t distance_;
};
static_assert(sizeof(Pointer) == 8);

}  // namespace tern::nemesis
