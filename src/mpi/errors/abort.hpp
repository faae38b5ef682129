// Ending the job in error.
#pragma once

#include <string_view>

namespace tern::mpi {

// Prints the reason and ends every process of the job with that exit status.
[[noreturn]] void abort_job(int status, std::string_view reason);

}  // namespace tern::mpi
