#include "mpid/ch3/request.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/fabric_rendezvous.hpp"
#include "mpid/ch3/gpu_payload.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/records.hpp"
#include "util/memory_reserve.hpp"

namespace tern::ch3 {
namespace {

// False if that must wait, and the request will be completed again.
[[gnu::noinline]] bool close_payload(Request& request) noexcept {
  GpuPayload* const on_gpu = request.payload.on_gpu();
  if (on_gpu != nullptr && on_gpu->postpone(request)) return false;
  request.payload.close(request.status.error);
  return true;
}

[[gnu::noinline]] void discharge_duties(Request& request) noexcept {
  if ((request.duties & Request::kAwaitsNetmod) != 0) engine().netmod_waits.end(request);
  stop_holding(request);
  withdraw_from_fabric(request);
  if (request.tracked()) end_record(request);
  request.duties = 0;
}

}  // namespace

RequestPool::RequestPool() {
  Request& shared = take(nullptr);
  shared.done = true;
}

void RequestPool::grow(const Context* context) {
  // The device's own requests, and those of tasks, cannot be refused.
  if (context != nullptr && !engine().inside_task) check_reserve();
  const std::uint32_t size = size_;
  if (size == Request::kIndexLimit) {
    fail(MPI_ERR_NO_MEM, "{} requests are outstanding; complete or free some", size);
  }
  by_index_.resize(size + kChunk);
  auto& chunk = *chunks_.emplace_back(std::make_unique<std::array<Request, kChunk>>());
  for (std::uint32_t place = kChunk; place-- > 0;) {
    by_index_[size + place] = &chunk[place];
    chunk[place].index = size + place;
    chunk[place].Link<>::previous = vacant_;
    vacant_ = &chunk[place];
  }
  size_ += kChunk;
}

void RequestPool::shrink() noexcept {
  std::uint32_t last = 0;
  for_each([&](const Request& request) { last = request.index; });
  chunks_.resize(last / kChunk + 1);
  size_ = chunks_.size() * kChunk;
  by_index_.resize(size_);
  by_index_.shrink_to_fit();
  vacant_ = nullptr;
  for (std::uint32_t index = size_; index-- > 0;) {
    if (at(index) == nullptr)
      by_index_[index]->Link<>::previous = std::exchange(vacant_, by_index_[index]);
  }
}

void Operation::cancel(Request& /*request*/) {
  fail(MPI_ERR_REQUEST, "only the request of a send or a receive can be cancelled");
}

Request& Request::make(Context* context, std::unique_ptr<Operation> operation) {
  Request& request = engine().requests.take(context);
  request.done = operation && operation->persistent();
  request.active = !request.done;
  request.operation = std::move(operation);
  return request;
}

Request& Request::make_complete(Context* context, const Status& outcome) {
  Request& request = engine().requests.take(context);
  request.done = true;
  request.status = outcome;
  return request;
}

Request* Request::find_even_if_released(MPI_Request handle) noexcept {
  return engine().requests.at(static_cast<std::uint32_t>(handle) ^ kHandleBits);
}

Request* Request::find(MPI_Request handle) noexcept {
  return engine().requests.held_at(static_cast<std::uint32_t>(handle) ^ kHandleBits);
}

void Request::complete() noexcept {
  if (!payload.contiguous() && !close_payload(*this)) [[unlikely]] {
    return;
  }
  finish_plainly();
  if (duties != 0) [[unlikely]] {
    discharge_duties(*this);
  }
  peer = nullptr;
  if (released) engine().requests.give_back(*this);
}

void Request::release() noexcept {
  if (done) {
    engine().requests.give_back(*this);
  } else {
    released = true;
  }
}

}  // namespace tern::ch3
