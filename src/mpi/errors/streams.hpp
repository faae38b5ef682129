// Saving what the program has written, when it will not get to exit.
#pragma once

namespace tern::mpi {

// Flushes C's streams, C++'s and Fortran's units, for a limited time.
void flush_streams() noexcept;

}  // namespace tern::mpi
