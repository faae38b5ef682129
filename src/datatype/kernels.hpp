// The loops of the predefined reduction operations.
#pragma once

#include "datatype/op.hpp"

namespace tern {

// The kernel for packed elements of that kind, or null where the operation is not defined. `wide`
// asks for the build that needs has_wide_vectors(); both give the same results.
Kernel find_kernel(MPI_Op op, Scalar scalar, bool wide) noexcept;

}  // namespace tern
