// Error classes and codes: the standard's, the library's recorded ones, and the user's own, which
// lie above MPI_ERR_LASTCODE.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tern::mpi {

// The value of the attribute MPI_LASTUSEDCODE. Its address never changes.
int& last_used_code() noexcept;

bool is_standard_class(int code) noexcept;
// Nothing for a number that is not an error code.
std::optional<int> class_of(int code);
// What MPI_Error_string gives, for any number.
std::string describe_error(int code);
// "message (MPI_ERR_RANK)", or the number in place of the name if that is no standard class.
std::string with_class_name(std::string_view message, int error_class);

}  // namespace tern::mpi
