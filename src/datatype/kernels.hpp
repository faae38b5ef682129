// The loops of the predefined reduction operations.
#pragma once

#include <tern/mpi_defs.h>

#include <cstddef>

#include "datatype/scalar.hpp"

namespace tern {

// out = a op b over `bytes` bytes, a whole number of the type's basic elements. `out` may be `a`
// or `b`, and overlaps them in no other way. Nothing need be aligned.
using Kernel = void (*)(const void* a, const void* b, void* out, std::size_t bytes) noexcept;

// The kernel for packed elements of that kind, or null where the operation is not defined. `wide`
// asks for the build that needs has_wide_vectors(); both give the same results.
Kernel find_kernel(MPI_Op op, Scalar scalar, bool wide) noexcept;

// For an array of one of the named pairs that have padding, which counts among its bytes. Null for
// any other type.
Kernel find_padded_kernel(MPI_Op op, MPI_Datatype pair) noexcept;

}  // namespace tern
