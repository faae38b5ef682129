// Telling mpiexec what a thread waits for, and what is in the process's queues.
#pragma once

namespace tern::mpi {

// From now on mpiexec's questions are answered.
void answer_launcher() noexcept;

}  // namespace tern::mpi
