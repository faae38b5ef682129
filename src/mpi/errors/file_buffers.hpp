// The buffers of the program's std::ofstream and std::fstream objects.
//
// The C++ library keeps no list of them, and even exit() loses those that are not static. So they
// are looked for in memory, by their table of virtual functions.
#pragma once

namespace tern::mpi {

// Only for a process that is about to end, since other threads are not kept out.
void flush_file_buffers();

}  // namespace tern::mpi
