// membarrier(2), by which one process pays for the fences of others. False if the kernel refuses.
#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tern::nemesis {

[[nodiscard]] inline bool register_for_membarriers() noexcept {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) == 0;
}

// Acts as a full fence in every process that has registered.
[[nodiscard]] inline bool fence_other_processes() noexcept {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0) == 0;
}

}  // namespace tern::nemesis
