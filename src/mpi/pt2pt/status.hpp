// Reporting the outcome of a transfer to the user.
#pragma once

#include "comm/comm.hpp"
#include "mpi/datatype/status.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern::mpi {

constexpr ch3::Status kFromProcNull{.source = MPI_PROC_NULL};

// Leaves MPI_ERROR alone, as the standard demands of all but calls that return several.
inline void fill_status(MPI_Status* status, const ch3::Status& outcome) noexcept {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = outcome.source;
  status->MPI_TAG = outcome.tag;
  set_status_bytes(*status, outcome.bytes, outcome.cancelled);
}

// Fills the status, then throws if the transfer failed.
inline void report(MPI_Status* status, const ch3::Status& outcome) {
  fill_status(status, outcome);
  if (outcome.error != MPI_SUCCESS) fail_recorded(outcome.error);
}

inline Comm* comm_of(const ch3::Request& request) noexcept {
  return static_cast<Comm*>(request.context);
}

}  // namespace tern::mpi
