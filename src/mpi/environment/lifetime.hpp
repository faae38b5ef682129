// What sessions share with the world model.
#pragma once

namespace tern::mpi {

// A session's share of the library. The first starts the device and the last drains it; another
// may begin after that.
void begin_instance();
void end_instance();

}  // namespace tern::mpi
