// Splitting a number into factors that are as close to each other as possible.
#pragma once

#include "util/small_vector.hpp"

namespace tern::mpi {

using Factors = SmallVector<int, 32>;

// `count` factors of `product`, largest first; both must be positive. The largest and the smallest
// differ least. Among such choices it has the greatest smallest factor, then the greatest next
// one, and so on.
Factors balanced_factors(int product, int count);

}  // namespace tern::mpi
