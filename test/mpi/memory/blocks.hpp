// Checks that blocks from MPI_Alloc_mem and from malloc have in common.
#pragma once

#include <sys/wait.h>

#include <algorithm>
#include <span>

#include "mpi/memory/measures.hpp"

namespace test {

inline bool holds(std::span<const char> block, char value) {
  return std::ranges::count(block, value) == std::ssize(block);
}

inline int status_of(pid_t child) {
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

// The child looks only once the parent has written the block and freed it.
inline void fork_and_free(std::span<char> block, void (*release)(void*)) {
  std::ranges::fill(block, 'a');
  std::array<int, 2> ends{};
  CHECK(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    char go = 0;
    block.back() = 'c';
    const bool good = read(ends[0], &go, 1) == 1 && holds(block.first(block.size() - 1), 'a');
    _exit(good && block.back() == 'c' ? 0 : 1);
  }
  std::ranges::fill(block.first(block.size() - 1), 'p');
  const pid_t writer = fork();
  if (writer == 0) _exit(block.front()++ == 'p' ? 0 : 1);
  CHECK(status_of(writer) == 0 && block.front() == 'p' && block.back() == 'a');
  release(block.data());
  CHECK(write(ends[1], "", 1) == 1);
  CHECK_EQ(status_of(child), 0);
  for (const int end : ends) close(end);
}

// The flags that the kernel lists for the mapping of that address, as in " rd wr sh ".
inline std::string flags_at(const void* address) {
  std::FILE* const maps = std::fopen("/proc/self/smaps", "r");
  std::array<char, 512> line{};
  bool within = false;
  while (std::fgets(line.data(), line.size(), maps) != nullptr) {
    void* start = nullptr;
    void* end = nullptr;
    if (std::sscanf(line.data(), "%p-%p", &start, &end) == 2) {
      within = start <= address && address < end;
    }
    if (within && std::string_view(line.data()).starts_with("VmFlags:")) break;
  }
  std::fclose(maps);
  CHECK(within);
  return line.data();
}

inline bool is_dumped(const void* address) {
  return flags_at(address).find(" dd") == std::string::npos;
}

inline bool is_shared(const void* address) {
  return flags_at(address).find(" sh") != std::string::npos;
}

}  // namespace test
