// A program's use of each chapter of the standard.
#pragma once

#include <mpi.h>

namespace test {

// Collective over two ranks or more. It frees all that it makes. `load` is how many requests and
// unexpected messages there are at once.
void use_each_chapter(MPI_Comm comm, int load);

}  // namespace test
