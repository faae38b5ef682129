// The two pools of a program's own blocks in the shared heap: MPI_Alloc_mem's and malloc's. As with
// private memory, their pages cost nothing until touched, the child of a fork has its own, and a
// core dump holds them.
#pragma once

#include "mpi/memory/block_pool.hpp"

namespace tern::mpi {

// Made at first use and never destroyed, as exit handlers may free memory. A UserHeapLock guards
// both, but for the first pool's quick calls, for which the library lock is enough.
inline constinit BlockPool* alloc_mem_pool = nullptr;
inline constinit BlockPool* malloc_pool = nullptr;

// Threads that fork or call malloc do not hold the library lock. Neither may cancel a thread.
class UserHeapLock {
 public:
  UserHeapLock() noexcept;
  UserHeapLock(const UserHeapLock&) = delete;
  UserHeapLock& operator=(const UserHeapLock&) = delete;
  ~UserHeapLock();

  // The thread had it already: this call comes from a pool's own use of malloc or madvise, or from
  // within a fork. It must then change no pool.
  [[nodiscard]] bool is_nested() const noexcept { return nested_; }

 private:
  bool nested_;
  int cancel_state_;
};

// Whether the program has a sanitizer, which knows the bounds only of its own blocks.
bool sanitizer_owns_malloc() noexcept;

// For MPI_Alloc_mem. Null if the heap cannot give it.
void* allocate_shared(std::size_t size, std::size_t alignment);
void free_shared(BlockPool::Block& block);

// For pthread_atfork. The last two do nothing unless the first has run.
void before_fork() noexcept;
void after_fork_in_parent() noexcept;
void after_fork_in_child() noexcept;

}  // namespace tern::mpi
