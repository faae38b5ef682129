// Reporting the status of a transfer to the user.
#pragma once

#include "comm/comm.hpp"
#include "mpi/datatype/status.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern::mpi {

constexpr ch3::Status kFromProcNull{.source = MPI_PROC_NULL};

// Leaves MPI_ERROR alone, as the standard demands of all but calls that return several.
inline void fill_status(MPI_Status* status, const ch3::Status& ended) noexcept {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = ended.source;
  status->MPI_TAG = ended.tag;
  set_status_bytes(*status, ended.bytes, ended.cancelled);
}

// Fills the status, then throws if the transfer failed.
inline void report(MPI_Status* status, const ch3::Status& ended) {
  fill_status(status, ended);
  if (ended.error != MPI_SUCCESS) fail_recorded(ended.error);
}

inline Comm* comm_of(const ch3::Request& request) noexcept {
  return static_cast<Comm*>(request.context);
}

}  // namespace tern::mpi
