// A collective read or write. The processes compare footprints, and then either go on alone or
// pass their data through aggregators, in rounds of bounded size (plan.hpp).
#pragma once

#include "mpi/io/access.hpp"
#include "mpi/io/file.hpp"
#include "mpid/ch3/request.hpp"

namespace tern::io {

struct Result {
  ch3::Outcome outcome;  // counts the buffer's bytes
  Count file_bytes = 0;
};

// What an access that has ended did; nothing counts if it failed.
Result result_of(const Access& access, int error) noexcept;
// For a catch block: a code that carries what was thrown.
int record_failure(const std::exception& failure);

Result run_collective(File& file, const Transfer& transfer);
// Progress does the work, a block at a time. Not for atomic mode or a user's representation, in
// which a step may have to wait or to give up the library lock.
ch3::Request& start_collective(File& file, const Transfer& transfer);

}  // namespace tern::io
