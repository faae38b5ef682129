// Sends and receives that are waited for together.
#pragma once

#include <algorithm>
#include <vector>

#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::rma {

class Transfers {
 public:
  Transfers() = default;
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() { clear(); }

  void add(ch3::Request& request) { requests_.push_back(&request); }
  // Starts one end of a bulk transfer. If the buffer's GPU fails, the end is an empty one, so that
  // the other still has its match. Gives that error.
  int start_bulk(ch3::Context& context, bool sends, const Buffer& buffer, int rank, int tag) {
    const auto start = [&](const Buffer& data) {
      add(sends ? ch3::start_send(context, data, rank, tag)
                : ch3::start_receive(context, data, rank, tag));
    };
    const int error = error_of([&] { start(buffer); });
    if (error != MPI_SUCCESS) start(Buffer::of_bytes(nullptr, 0));
    return error;
  }
  [[nodiscard]] const ch3::Request& operator[](std::size_t index) const noexcept {
    return *requests_[index];
  }
  [[nodiscard]] bool empty() const noexcept { return requests_.empty(); }
  [[nodiscard]] bool done() const noexcept {
    return std::all_of(requests_.begin(), requests_.end(),
                       [](const ch3::Request* request) { return request->done; });
  }
  // Releases them, and gives the first error code among them.
  int clear() noexcept {
    int error = MPI_SUCCESS;
    for (ch3::Request* request : requests_) {
      if (error == MPI_SUCCESS) error = request->status.error;
      request->release();
    }
    requests_.clear();
    return error;
  }

 private:
  std::vector<ch3::Request*> requests_;
};

}  // namespace tern::rma
