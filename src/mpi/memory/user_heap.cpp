#include "mpi/memory/user_heap.hpp"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "mpi/memory/fork_copy.hpp"
#include "mpid/ch3/memory.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t __sanitizer_get_allocated_size(
    const volatile void*);

namespace tern::mpi {
namespace {

// Tern's own sanitizer builds are there to check the heap's code too.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kLibraryIsSanitized = true;
#else
constexpr bool kLibraryIsSanitized = false;
#endif

std::mutex heap_mutex;
// Relaxed: a thread asks only whether it is itself, and the mutex orders the rest.
std::atomic<pthread_t> heap_holder;

bool holds_heap() noexcept {
  return pthread_equal(heap_holder.load(std::memory_order_relaxed), pthread_self()) != 0;
}

// Gives the thread's former state of cancellation.
int lock_heap() noexcept {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  heap_mutex.lock();
  heap_holder.store(pthread_self(), std::memory_order_relaxed);
  return cancel_state;
}

void unlock_heap(int cancel_state) noexcept {
  heap_holder.store({}, std::memory_order_relaxed);
  heap_mutex.unlock();
  pthread_setcancelstate(cancel_state, nullptr);
}

int forkers_cancel_state = 0;
ForkCopy fork_copy;
bool is_forked_child = false;  // its blocks are private, and its own forks need no copy

bool fork_must_copy() noexcept {
  const auto has_blocks = [](const BlockPool* pool) {
    return pool != nullptr && !pool->is_empty();
  };
  return !is_forked_child && (has_blocks(alloc_mem_pool) || has_blocks(malloc_pool));
}

void copy_blocks_in_child() {
  std::vector<ch3::Extent> units;
  std::vector<ch3::Extent> pages;
  for (const BlockPool* pool : {alloc_mem_pool, malloc_pool}) {
    if (pool == nullptr) continue;
    std::ranges::copy(pool->units(), std::back_inserter(units));
    std::ranges::copy(ch3::shared_heap().touched_parts(pool->live_pages()),
                      std::back_inserter(pages));
  }
  fork_copy.make_in_child(units, pages);
}

}  // namespace

UserHeapLock::UserHeapLock() noexcept
    : nested_(holds_heap()), cancel_state_(nested_ ? 0 : lock_heap()) {}

UserHeapLock::~UserHeapLock() {
  if (!nested_) unlock_heap(cancel_state_);
}

bool sanitizer_owns_malloc() noexcept { return __sanitizer_get_allocated_size != nullptr; }

void* allocate_shared(std::size_t size, std::size_t alignment) {
  if ((sanitizer_owns_malloc() && !kLibraryIsSanitized) || !ch3::shared_heap().open()) {
    return nullptr;
  }
  const UserHeapLock locked;
  if (is_forked_child) return nullptr;
  if (alloc_mem_pool == nullptr) {
    alloc_mem_pool = new BlockPool(ch3::shared_heap(), ch3::MemoryKind::alloc_mem, kLine);
  }
  const BlockPool::Block* const block = alloc_mem_pool->allocate(size, alignment).block;
  return block != nullptr ? block->address : nullptr;
}

void free_shared(BlockPool::Block& block) {
  const UserHeapLock locked;
  alloc_mem_pool->release(block);
}

void before_fork() noexcept {
  forkers_cancel_state = lock_heap();
  if (fork_must_copy()) fork_copy.prepare();
}

void after_fork_in_parent() noexcept {
  if (!holds_heap()) return;
  const int error = errno;  // of a fork that failed
  if (fork_must_copy()) fork_copy.wait_in_parent();
  errno = error;
  unlock_heap(forkers_cancel_state);
}

void after_fork_in_child() noexcept {
  if (!holds_heap()) return;
  try {
    if (fork_must_copy()) copy_blocks_in_child();
  } catch (const std::exception& failure) {
    // Past stdio, whose buffers are the parent's.
    dprintf(STDERR_FILENO,
            "tern: a forked child stops, as it cannot have its own copy of the memory from "
            "MPI_Alloc_mem%s: %s. system and posix_spawn need no copy\n",
            malloc_pool != nullptr ? " and -shared-malloc" : "", failure.what());
    _exit(EXIT_FAILURE);
  }
  for (BlockPool* pool : {alloc_mem_pool, malloc_pool}) {
    if (pool == nullptr) continue;
    pool->leave_to_parent();
    is_forked_child = true;
  }
  unlock_heap(forkers_cancel_state);
}

}  // namespace tern::mpi
