// The blocks that MPI_Alloc_mem has out of the shared heap. As with malloc, their pages cost
// nothing until touched, the child of a fork has its own, and a core dump holds them.
#pragma once

#include <cstddef>

namespace tern::mpi {

// Null if the heap cannot give it.
void* allocate_shared(std::size_t size, std::size_t alignment);

// False if the address is not where such a block starts.
bool free_shared(const void* address);

}  // namespace tern::mpi
