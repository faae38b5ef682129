// The pool of requests. Index 0 is one shared request that stands for every send that was
// complete as soon as it started.
#pragma once

#include <array>

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

class RequestPool {
 public:
  RequestPool();

  [[nodiscard]] Request& completed_send() const noexcept { return *by_index_[0]; }

  // An incomplete, idle request.
  Request& take(Context* context) {
    if (vacant_ == nullptr) [[unlikely]] {
      grow(context);
    }
    Request& request = *vacant_;
    vacant_ = static_cast<Request*>(request.Link<>::previous);
    request.done = false;
    request.active = true;
    request.released = false;
    request.stage = Request::Stage::idle;
    request.status = {};
    request.context = context;
    if (context != nullptr) context->retain();
    return request;
  }

  void give_back(Request& request) noexcept {
    if (request.index == 0) return;
    request.released = true;
    request.stage = Request::Stage::vacant;
    request.operation.reset();
    if (request.context != nullptr) request.context->release();
    request.Link<>::previous = vacant_;
    vacant_ = &request;
  }

  template <class Begin>
  void give_back_on_failure(Request& request, Begin begin) {
    try {
      begin();
    } catch (...) {
      give_back(request);
      throw;
    }
  }

  // Null if there is no such request in use.
  [[nodiscard]] Request* at(std::uint32_t index) const noexcept {
    return index < size_ && by_index_[index]->stage != Request::Stage::vacant ? by_index_[index]
                                                                              : nullptr;
  }
  // Null also if it has been released.
  [[nodiscard]] Request* held_at(std::uint32_t index) const noexcept {
    return index < size_ && !by_index_[index]->released ? by_index_[index] : nullptr;
  }

  // Visits every request in use. The visitor may take and give back requests.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t index = 1; index < size_; ++index) {
      if (Request* request = at(index)) visit(*request);
    }
  }

  // Frees the chunks after the last one that has a request in use.
  void shrink() noexcept;

 private:
  static constexpr std::uint32_t kChunk = 256;

  [[gnu::noinline]] void grow(const Context* context);

  Request* vacant_ = nullptr;  // a stack through Link::previous, so that hot requests are reused
  std::uint32_t size_ = 0;     // of by_index_, which would take two more instructions to work out
  std::vector<Request*> by_index_;
  std::vector<std::unique_ptr<std::array<Request, kChunk>>> chunks_;
};

}  // namespace tern::ch3
