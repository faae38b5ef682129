// Error classes and codes: the standard's, the library's recorded ones, and the user's own.
#pragma once

#include <optional>
#include <string>

namespace tern::mpi {

// The value of the attribute MPI_LASTUSEDCODE. Its address never changes.
int& last_used_code() noexcept;

// Nothing for a number that is not an error code.
std::optional<int> class_of(int code);
// What MPI_Error_string gives, for any number.
std::string describe_error(int code);

}  // namespace tern::mpi
