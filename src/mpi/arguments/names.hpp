// The names that users give to communicators, datatypes and windows.
#pragma once

#include <tern/mpi_defs.h>

#include <string_view>

namespace tern::mpi {

// The part that is kept. The standard counts leading spaces but not trailing ones.
inline std::string_view object_name(std::string_view given) noexcept {
  const std::string_view fitting = given.substr(0, MPI_MAX_OBJECT_NAME - 1);
  return fitting.substr(0, fitting.find_last_not_of(' ') + 1);
}

}  // namespace tern::mpi
