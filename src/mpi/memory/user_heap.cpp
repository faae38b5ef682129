#include "mpi/memory/user_heap.hpp"

#include <pthread.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "mpid/ch3/heap_pool.hpp"
#include "mpid/ch3/shared_heap.hpp"
#include "mpid/nemesis/record.hpp"
#include "util/memory_limits.hpp"

namespace tern::mpi {
namespace {

using ch3::Extent;
using nemesis::round_up;

constexpr std::uint64_t kFreedBytesKept = std::uint64_t{8} << 20;
// A fork copies the blocks, up to this size in all. Most forks are followed by exec.
constexpr std::uint64_t kMostCopiedAtFork = std::uint64_t{64} << 20;

struct UserHeap {
  // A thread that forks does not hold the library lock.
  std::mutex mutex;
  ch3::HeapPool pool{ch3::MemoryKind::alloc_mem, ch3::cache_allowance(kFreedBytesKept)};
  std::map<std::byte*, Extent, std::less<>> blocks;
  std::uint64_t bytes = 0;
  const bool must_commit = overcommit_is_strict();
  bool in_child = false;  // the pool is then the parent's, and is left alone
  std::unique_ptr<std::byte[]> copy_for_child;
};

// Made at first use and never destroyed, as exit handlers may free memory.
UserHeap* heap = nullptr;

void before_fork() noexcept {
  heap->mutex.lock();
  if (heap->in_child || heap->bytes > kMostCopiedAtFork) return;
  heap->copy_for_child.reset(new (std::nothrow) std::byte[heap->bytes]);
  std::byte* to = heap->copy_for_child.get();
  if (to == nullptr) return;
  for (const auto& [address, block] : heap->blocks) to = std::copy_n(address, block.size, to);
}

void after_fork() noexcept {
  heap->copy_for_child.reset();
  heap->mutex.unlock();
}

// In whole units, which hold nothing of another rank's and keep the mappings few.
void make_blocks_private() noexcept {
  const std::uint64_t unit = ch3::heap_unit();
  std::uint64_t done = 0;
  for (const auto& [address, block] : heap->blocks) {
    const std::uint64_t start = std::max(done, block.offset / unit * unit);
    done = round_up(block.end(), unit);
    if (done > start) ch3::make_private({start, done - start});
  }
}

// A private mapping of a file still shows later writes to the pages that this process has not
// written, hence the copy.
void after_fork_in_child() noexcept {
  if (!std::exchange(heap->in_child, true)) make_blocks_private();
  if (const std::byte* from = heap->copy_for_child.get()) {
    for (const auto& [address, block] : heap->blocks) {
      std::copy_n(from, block.size, address);
      from += block.size;
    }
  }
  after_fork();
}

void give_back(Extent block) {
  heap->pool.release(block);
  ch3::refund(block.size);
}

}  // namespace

void* allocate_shared(std::size_t size, std::size_t alignment) {
  if (size > ch3::heap_size() || alignment > ch3::kHeapAlignment || !ch3::open_heap()) {
    return nullptr;
  }
  if (heap == nullptr) {
    heap = new UserHeap;
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
  }
  const std::lock_guard locked(heap->mutex);
  size = round_up(size, kLine);
  if (heap->in_child || !ch3::charge(size)) return nullptr;
  const std::optional<Extent> block = heap->pool.allocate(size, alignment);
  if (!block) {
    ch3::refund(size);
    return nullptr;
  }
  std::byte* const address = ch3::heap_address(block->offset, size);
  if (heap->must_commit && !ch3::commit_pages(*block, address)) {
    give_back(*block);
    return nullptr;
  }
  heap->blocks.emplace(address, *block);
  heap->bytes += size;
  return address;
}

bool free_shared(const void* address) {
  if (heap == nullptr) return false;
  const std::lock_guard locked(heap->mutex);
  const auto found = heap->blocks.find(address);
  if (found == heap->blocks.end()) return false;
  if (!heap->in_child) give_back(found->second);
  heap->bytes -= found->second.size;
  heap->blocks.erase(found);
  return true;
}

}  // namespace tern::mpi
