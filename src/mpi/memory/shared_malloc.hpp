// The heap's side of libtern_malloc (src/malloc), which may or may not be loaded. Blocks can be
// freed and resized for as long as the process lives, but new ones come only while MPI runs.
#pragma once

namespace tern::mpi {

// Once the device has started.
void start_shared_malloc();
void stop_shared_malloc() noexcept;

}  // namespace tern::mpi
