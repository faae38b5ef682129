// MPI_Alloc_mem and MPI_Free_mem.

#include <algorithm>
#include <cstdlib>

#include "api/environment.hpp"
#include "mpi/memory/slab.hpp"
#include "mpi/memory/user_heap.hpp"
#include "mpid/ch3/memory.hpp"

namespace tern::mpi {

namespace {

[[gnu::noinline]] void* allocate_new(MPI_Aint size, const Info* info) {
  if (size < 0) fail(MPI_ERR_ARG, "argument size is {}; it must not be negative", size);
  const std::size_t length = std::max<MPI_Aint>(size, 1);
  const std::size_t alignment = alignment_for(info);
  void* base = allocate_shared(length, alignment);
  if (base != nullptr) return base;
  if (posix_memalign(&base, alignment, length) != 0) {
    fail(MPI_ERR_NO_MEM, "{} bytes of memory are not to be had; ask for less", size);
  }
  ch3::address_map().label({static_cast<std::byte*>(base), length}, ch3::MemoryKind::alloc_mem);
  return base;
}

[[gnu::noinline]] void free_private(void* base) {
  const ch3::MemoryKind kind = ch3::memory_kind_of(base);
  const bool is_private_block =
      kind == ch3::MemoryKind::alloc_mem && ch3::address_map().unlabel(base);
  if (!is_private_block && kind != ch3::MemoryKind::system) {
    fail(MPI_ERR_BASE, "{} is not an address that MPI_Alloc_mem gave, or it has been freed", base);
  }
  std::free(base);
}

}  // namespace

void alloc_mem(MPI_Aint size, const Info* info, void*& baseptr) {
  const BlockPool::Block* const block = size > 0 && info == nullptr && alloc_mem_pool != nullptr
                                            ? alloc_mem_pool->try_allocate(size, 1)
                                            : nullptr;
  baseptr = block != nullptr ? block->address : allocate_new(size, info);
}

void free_mem(void* base) {
  BlockPool::Block* const block = alloc_mem_pool != nullptr ? alloc_mem_pool->find(base) : nullptr;
  if (block == nullptr) return free_private(base);
  if (!alloc_mem_pool->try_release(*block)) free_shared(*block);
}

}  // namespace tern::mpi
