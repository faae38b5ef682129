// The user's request handles.
#pragma once

#include "mpid/ch3/core/request.hpp"

namespace tern::mpi {

[[noreturn, gnu::cold, gnu::noinline]] void bad_request(MPI_Request handle, int position);

// `position` is its place in an array of requests, or -1 for a lone one.
inline ch3::Request& request_of(MPI_Request handle, int position = -1) {
  ch3::Request* const request = ch3::Request::find(handle);
  if (request == nullptr || request->stage == ch3::Request::Stage::probed) {
    bad_request(handle, position);
  }
  return *request;
}

// Null for MPI_REQUEST_NULL and for a persistent request that has not been started.
inline ch3::Request* active_request(MPI_Request handle, int position = -1) {
  if (handle == MPI_REQUEST_NULL) return nullptr;
  ch3::Request& request = request_of(handle, position);
  return request.active ? &request : nullptr;
}

}  // namespace tern::mpi
