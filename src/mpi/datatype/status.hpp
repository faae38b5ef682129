// The hidden fields of MPI_Status in MPICH's ABI: the low 32 bits of the byte count, then the
// high bits times two plus the cancelled flag.
#pragma once

#include <tern/mpi_defs.h>

#include <cstddef>

namespace tern::mpi {

inline void set_status_bytes(MPI_Status& status, std::size_t bytes, bool cancelled) noexcept {
  status.count_lo = static_cast<int>(bytes);
  status.count_hi_and_cancelled = static_cast<int>((bytes >> 32 << 1) | (cancelled ? 1 : 0));
}

inline std::size_t status_bytes(const MPI_Status& status) noexcept {
  const std::size_t high = static_cast<unsigned>(status.count_hi_and_cancelled) >> 1;
  return (high << 32) | static_cast<unsigned>(status.count_lo);
}

inline bool status_cancelled(const MPI_Status& status) noexcept {
  return (status.count_hi_and_cancelled & 1) != 0;
}

}  // namespace tern::mpi
