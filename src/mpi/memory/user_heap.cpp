#include "mpi/memory/user_heap.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "mpi/memory/fork_copy.hpp"
#include "mpid/ch3/memory.hpp"
#include "mpid/memory/heap_pool.hpp"
#include "mpid/nemesis/record.hpp"
#include "util/memory_limits.hpp"

namespace tern::mpi {
namespace {

using ch3::Extent;
using nemesis::round_up;

constexpr std::uint64_t kFreedBytesKept = std::uint64_t{8} << 20;

struct UserHeap {
  ch3::HeapPool pool{ch3::shared_heap(), ch3::MemoryKind::alloc_mem,
                     ch3::shared_heap().cache_allowance(kFreedBytesKept)};
  std::map<std::byte*, Extent, std::less<>> blocks;
  const bool must_commit = overcommit_is_strict();
  bool in_child = false;  // the pool is then the parent's, and is left alone
  ForkCopy fork_copy;
};

// Made at first use and never destroyed, as exit handlers may free memory.
UserHeap* heap = nullptr;
// A thread that forks does not hold the library lock.
std::mutex heap_mutex;

// In whole units, which hold nothing of another rank's and keep the mappings few.
std::vector<Extent> units_under_blocks() {
  const std::uint64_t unit = ch3::shared_heap().unit();
  std::vector<Extent> runs;
  for (const auto& [address, block] : heap->blocks) {
    const std::uint64_t start = block.offset / unit * unit;
    if (runs.empty() || runs.back().end() < start) runs.push_back({start, 0});
    runs.back().size = round_up(block.end(), unit) - runs.back().offset;
  }
  return runs;
}

bool fork_must_copy() noexcept {
  return heap != nullptr && !heap->in_child && !heap->blocks.empty();
}

void before_fork() noexcept {
  heap_mutex.lock();
  if (fork_must_copy()) heap->fork_copy.prepare();
}

void after_fork_in_parent() noexcept {
  if (fork_must_copy()) heap->fork_copy.wait_in_parent();
  heap_mutex.unlock();
}

void after_fork_in_child() noexcept {
  try {
    if (fork_must_copy()) heap->fork_copy.make_in_child(units_under_blocks());
  } catch (const std::exception& failure) {
    // Past stdio, whose buffers are the parent's.
    dprintf(STDERR_FILENO,
            "tern: a forked child stops, as it cannot have its own copy of the memory from "
            "MPI_Alloc_mem: %s. system and posix_spawn need no copy\n",
            failure.what());
    _exit(EXIT_FAILURE);
  }
  if (heap != nullptr) heap->in_child = true;
  heap_mutex.unlock();
}

// At load, so that the program's own handlers run outside these, and find the memory private.
[[gnu::constructor]] void watch_forks() noexcept {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void give_back(Extent block) {
  heap->pool.release(block);
  ch3::shared_heap().refund(block.size);
}

}  // namespace

void* allocate_shared(std::size_t size, std::size_t alignment) {
  if (size > ch3::shared_heap().size() || alignment > ch3::kHeapAlignment ||
      !ch3::shared_heap().open()) {
    return nullptr;
  }
  const std::lock_guard locked(heap_mutex);
  if (heap == nullptr) heap = new UserHeap;
  size = round_up(size, kLine);
  if (heap->in_child || !ch3::shared_heap().charge(size)) return nullptr;
  const std::optional<Extent> block = heap->pool.allocate(size, alignment);
  if (!block) {
    ch3::shared_heap().refund(size);
    return nullptr;
  }
  std::byte* const address = ch3::shared_heap().address_of(block->offset, size);
  if (heap->must_commit && !ch3::shared_heap().commit_pages(*block, address)) {
    give_back(*block);
    return nullptr;
  }
  heap->blocks.emplace(address, *block);
  return address;
}

bool free_shared(const void* address) {
  if (heap == nullptr) return false;
  const std::lock_guard locked(heap_mutex);
  const auto found = heap->blocks.find(address);
  if (found == heap->blocks.end()) return false;
  if (!heap->in_child) give_back(found->second);
  heap->blocks.erase(found);
  return true;
}

}  // namespace tern::mpi
