// Arithmetic on sizes and displacements that come from the user.
#pragma once

#include "datatype/layout.hpp"
#include "util/error.hpp"

namespace tern {

[[noreturn]] inline void fail_overflow() {
  fail(MPI_ERR_VALUE_TOO_LARGE,
       "a size or displacement does not fit in 64 bits; check the counts and strides");
}

inline Count checked_sum(Count a, Count b) {
  Count result = 0;
  if (__builtin_add_overflow(a, b, &result)) fail_overflow();
  return result;
}

inline Count checked_difference(Count a, Count b) {
  Count result = 0;
  if (__builtin_sub_overflow(a, b, &result)) fail_overflow();
  return result;
}

inline Count checked_product(Count a, Count b) {
  Count result = 0;
  if (__builtin_mul_overflow(a, b, &result)) fail_overflow();
  return result;
}

}  // namespace tern
