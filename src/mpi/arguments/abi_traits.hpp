// The little that the core itself must know of the ABI that it is linked under. All else is
// translated around it. The standard ABI's library changes this once, as it is loaded.
#pragma once

#include <tern/mpi_defs.h>

#include <cstddef>

namespace tern::mpi {

struct AbiTraits {
  std::size_t longest_stringtag = MPI_MAX_STRINGTAG_LEN;
  // For codes stored in an array whose length no argument gives.
  int (*code_for_user)(int code) = [](int code) { return code; };
  // For a handle inside an event: what MPI_Comm_toint and its kin would give.
  int (*handle_for_user)(int handle) = [](int handle) { return handle; };
};

inline constinit AbiTraits abi_traits;

}  // namespace tern::mpi
