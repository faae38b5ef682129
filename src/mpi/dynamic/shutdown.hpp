// The parts of close_dynamic().
#pragma once

namespace tern::mpi {

void close_all_ports();
void unpublish_all_names();

}  // namespace tern::mpi
