// What the owners of send buffers need when they end.
#pragma once

#include <memory>

#include "comm/part.hpp"

namespace tern::mpi {

// Waits until the buffer is empty, and removes it.
void detach_send_buffer(std::unique_ptr<CommPart>& buffer);

// The same for the buffer of MPI_Buffer_attach, if there is one.
void detach_process_send_buffer();

}  // namespace tern::mpi
