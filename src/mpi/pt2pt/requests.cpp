// Starting, cancelling and freeing requests.

#include "mpi/pt2pt/requests.hpp"

#include "api/pt2pt.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;

// These calls have no communicator argument, so an error goes to the request's.
template <class Action>
void on_its_communicator(Request& request, Action action) {
  const Ref<Comm> comm = comm_of(request);
  try {
    action();
  } catch (const Error& error) {
    fail_on(comm.get(), error.code(), error.what());
  }
}

void start_one(Request& request) {
  on_its_communicator(request, [&] {
    if (!request.operation || !request.operation->persistent()) {
      fail(MPI_ERR_REQUEST, "the request is not persistent; make one with an _init call");
    }
    if (request.active) {
      fail(MPI_ERR_REQUEST, "the request is already active; complete it before starting it again");
    }
    request.active = true;
    request.done = false;
    request.status = {};
    try {
      request.operation->start(request);
    } catch (...) {
      request.active = false;
      request.done = true;
      throw;
    }
  });
}

}  // namespace

void bad_request(MPI_Request handle, int position) {
  const std::string argument =
      position < 0 ? "argument request" : fmt::format("element {} of the requests", position);
  if (handle == MPI_REQUEST_NULL) fail(MPI_ERR_REQUEST, "{} is MPI_REQUEST_NULL", argument);
  fail(MPI_ERR_REQUEST, "{} ({:#x}) is not a request; it was never made, or is already freed",
       argument, static_cast<unsigned>(handle));
}

void start(MPI_Request* request) { start_one(request_of(*request)); }

void startall(int count, MPI_Request* requests) {
  for (int i = 0; i < count; ++i) request_of(requests[i], i);
  for (int i = 0; i < count; ++i) start_one(request_of(requests[i], i));
}

void cancel(MPI_Request* request) {
  Request& target = request_of(*request);
  on_its_communicator(target, [&] {
    if (!target.active) fail(MPI_ERR_REQUEST, "the request has not been started");
    if (target.operation) {
      target.operation->cancel(target);
    } else {
      ch3::cancel_without_waiting(target);
    }
  });
}

void request_free(MPI_Request* request) {
  Request& target = request_of(*request);
  on_its_communicator(target, [&] {
    const int earlier_error = target.status.error;
    if (target.operation) target.operation->abandon(target);
    const int error = target.status.error;
    target.release();
    *request = MPI_REQUEST_NULL;
    if (error != earlier_error) fail_recorded(error);
  });
}

}  // namespace tern::mpi
