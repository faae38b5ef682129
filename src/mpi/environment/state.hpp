// Whether the library may be used, and how a job ends in error.
#pragma once

#include <string_view>

namespace tern::mpi {

// True while the world model or any session is live.
inline bool library_ready = false;

// A session's share of the library. The first starts the device and the last drains it; another
// may begin after that.
void begin_instance();
void end_instance();

// Prints the reason and ends every process of the job with that exit status.
[[noreturn]] void abort_job(int status, std::string_view reason);

}  // namespace tern::mpi
