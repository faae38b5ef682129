// Whether the library may be used.
#pragma once

namespace tern::mpi {

// True while the world model or any session is live.
inline bool library_ready = false;

}  // namespace tern::mpi
