// An MPI_File is a pointer in type alone: its value is the file's integer handle, which is also
// its Fortran handle, and 0 for MPI_FILE_NULL. So a stale or wild one is found out, not followed.
#pragma once

#include <tern/mpi_defs.h>

#include <cstdint>

namespace tern::mpi {

// -1, which no file has, for a value that no handle can have.
inline int file_number(MPI_File file) noexcept {
  const auto bits = reinterpret_cast<std::uintptr_t>(file);
  return bits > UINT32_MAX ? -1 : static_cast<int>(bits);
}

inline MPI_File file_pointer(int number) noexcept {
  return reinterpret_cast<MPI_File>(std::uintptr_t{static_cast<std::uint32_t>(number)});
}

}  // namespace tern::mpi
