// Ordered access to a pipe. It has no offsets, and may exist on rank 0's host alone, so all data
// passes through rank 0, a bounded piece at a time.
#pragma once

#include "mpi/io/access.hpp"
#include "mpi/io/file.hpp"

namespace tern::io {

// Collective. Throws on every process if it fails on one.
Result relay_in_order(File& file, const Transfer& transfer);

}  // namespace tern::io
