// Sends and receives that are waited for together.
#pragma once

#include <algorithm>
#include <vector>

#include "mpid/ch3/explanation.hpp"
#include "mpid/ch3/request.hpp"

namespace tern::rma {

class Transfers {
 public:
  Transfers() = default;
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() { clear(); }

  void add(ch3::Request& request) { requests_.push_back(&request); }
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
      if (error == MPI_SUCCESS) error = request->outcome.error;
      request->release();
    }
    requests_.clear();
    return error;
  }

 private:
  std::vector<ch3::Request*> requests_;
};

}  // namespace tern::rma
