// A collective read or write. The processes compare footprints, and then either go on alone or
// pass their data through aggregators, in rounds of bounded size (plan.hpp).
#pragma once

#include "mpi/io/access.hpp"
#include "mpi/io/file.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern::io {

Result run_collective(File& file, const Transfer& transfer);
// Progress does the work, a block at a time. Only if the file may aggregate, and not in a user's
// representation, where a step would have to give up the library lock.
ch3::Request& start_collective(File& file, Transfer transfer);
// For a split collective. It waits for the others to call, but not for a long access to end.
ch3::Request& begin_collective(File& file, const Transfer& transfer);

}  // namespace tern::io
