// The one global: this process's device. Only the files of this folder use it; all below them is
// given the part that it needs.
#pragma once

#include <new>

#include "mpid/ch3/progress/assembled_device.hpp"

namespace tern::ch3 {

// Static storage spares every use a load. It is never destroyed, as exit handlers may call MPI.
struct Instance {
  enum class State : std::uint8_t { unborn, broken, running, drained };

  [[nodiscard]] bool has_device() const noexcept { return state >= State::running; }

  EarlyState early;
  State state = State::unborn;
  bool threaded_for_good = false;
  bool uses_channels = false;
  std::atomic<pid_t> draining_process = 0;
  alignas(AssembledDevice) std::array<std::byte, sizeof(AssembledDevice)> storage{};
};
inline constinit Instance instance;

// Valid after start_device().
inline AssembledDevice& device() noexcept {
  return *std::launder(reinterpret_cast<AssembledDevice*>(instance.storage.data()));
}

}  // namespace tern::ch3
