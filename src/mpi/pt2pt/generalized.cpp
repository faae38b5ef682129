// Generalized requests. The user's callbacks run without the library lock.

#include "api/pt2pt.hpp"
#include "mpi/pt2pt/requests.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/lock.hpp"
#include "util/recycled.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;

template <class Callback, class... Arguments>
int call_user(Callback* callback, Arguments... arguments) {
  if (callback == nullptr) return MPI_SUCCESS;
  const ch3::Unlocked unlocked;
  return callback(arguments...);
}

struct Generalized final : ch3::Operation {
  void cancel(Request& request) override {
    const int code = call_user(on_cancel, state, request.done ? 1 : 0);
    if (code != MPI_SUCCESS) fail(code, "the request's cancel function failed");
  }

  void conclude(Request& request) override {
    MPI_Status status{};
    fill_status(&status, {});
    const int code = call_user(on_query, state, &status);
    request.status = {status.MPI_SOURCE, status.MPI_TAG, status_bytes(status), code,
                      status_cancelled(status)};
  }

  // The free function runs at the later of this and MPI_Grequest_complete.
  void abandon(Request& request) override {
    if (!request.done) return;
    const int code = call_user(on_free, state);
    if (code != MPI_SUCCESS) request.status.error = code;
  }

  MPI_Grequest_query_function* on_query = nullptr;
  MPI_Grequest_free_function* on_free = nullptr;
  MPI_Grequest_cancel_function* on_cancel = nullptr;
  void* state = nullptr;
};

}  // namespace

void grequest_start(MPI_Grequest_query_function* query_fn, MPI_Grequest_free_function* free_fn,
                    MPI_Grequest_cancel_function* cancel_fn, void* extra_state, Request*& request) {
  auto operation = std::make_unique<Generalized>();
  operation->on_query = query_fn;
  operation->on_free = free_fn;
  operation->on_cancel = cancel_fn;
  operation->state = extra_state;
  request = &Request::make(nullptr, std::move(operation));
}

void grequest_complete(MPI_Request request) {
  Request* const target = Request::find_even_if_released(request);
  if (target == nullptr) bad_request(request, -1);
  const auto* const operation = dynamic_cast<const Generalized*>(target->operation.get());
  if (operation == nullptr || target->done) {
    fail(MPI_ERR_REQUEST, "argument request is not an incomplete request from MPI_Grequest_start");
  }
  const int code = target->released ? call_user(operation->on_free, operation->state) : MPI_SUCCESS;
  target->complete();
  if (code != MPI_SUCCESS) fail(code, "the request's free function failed");
}

}  // namespace tern::mpi
