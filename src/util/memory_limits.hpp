// What bounds the memory that this process can still get. Each call reads the figures afresh, which
// takes some tens of microseconds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tern {

struct MemoryLimit {
  std::string source;  // as in "the address space limit of 2 GiB (ulimit -v)"
  std::uint64_t room;  // the bytes that it still allows
};

// The limits that the kernel enforces by killing: the host's available memory, and those of this
// process's cgroups. Cached files count as room, since the kernel drops them first.
std::vector<MemoryLimit> physical_limits();

// Those and the resource limits: all that are in force for malloc.
std::vector<MemoryLimit> private_memory_limits();

// The physical ones, the resource limits and TERN_SHM_LIMIT: all that are in force for shared
// memory.
std::vector<MemoryLimit> shared_memory_limits();

// The one with the least room. With no limits, its room is more than any machine has.
MemoryLimit tightest(const std::vector<MemoryLimit>& limits);

// RLIMIT_FSIZE, which bounds shared memory too. UINT64_MAX if there is none.
std::uint64_t file_size_limit() noexcept;

// Whether the kernel refuses to overcommit. Touching a new page of shared memory can then fail.
bool overcommit_is_strict();

// For people: "512 bytes", "64 MiB", "1.5 GiB".
std::string size_text(std::uint64_t bytes);

}  // namespace tern
