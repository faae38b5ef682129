// Making and finding the requests of the layers above.
#include "mpid/ch3/instance.hpp"
#include "mpid/ch3/progress/wait.hpp"

namespace tern::ch3 {

namespace {

RequestPool& pool_for(const Context* context) noexcept {
  return (context != nullptr ? context->vci() : home_vci(device())).requests;
}

}  // namespace

Request& Request::make(Context* context, std::unique_ptr<Operation> operation) {
  return pool_for(context).take(context, std::move(operation));
}

Request& Request::make_complete(Context* context, const Status& status) {
  Request& request = pool_for(context).take(context);
  request.done = true;
  request.status = status;
  return request;
}

Request* Request::find_even_if_vacant(MPI_Request handle) noexcept {
  return device().requests.at(index_of(handle));
}

Request* Request::find_even_if_released(MPI_Request handle) noexcept {
  Request* const request = find_even_if_vacant(handle);
  return request != nullptr && request->stage != Stage::vacant ? request : nullptr;
}

Request* Request::find(MPI_Request handle) noexcept {
  Request* const request = find_even_if_vacant(handle);
  return request != nullptr && !request->released ? request : nullptr;
}

}  // namespace tern::ch3
