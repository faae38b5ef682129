// What the generated Fortran entry points need. Fortran's handles, statuses and logicals are C's,
// so most arguments need no conversion. Little here is inline, to keep the entry points quick to
// compile.
//
// This library reaches libmpi only through its public functions.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <vector>

#include "fortran/alias.hpp"
#include "fortran/callbacks.hpp"
#include "fortran/sections.hpp"
#include "fortran/sentinels.hpp"
#include "fortran/text.hpp"

namespace tern::fortran {

using Range = int[3];

// Leaves MPI_UNDEFINED, which may also be the count, as it is.
inline void count_from_one(int* indices, int count) {
  for (int i = 0; i < count; ++i) indices[i] += indices[i] >= 0 ? 1 : 0;
}

inline std::vector<MPI_Aint> widened(const int* values, int count) {
  return {values, values + std::max(count, 0)};
}

}  // namespace tern::fortran
