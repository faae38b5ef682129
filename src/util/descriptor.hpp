// An owned file descriptor. It never has the number of a standard stream, even if the program has
// closed that stream and goes on writing to it.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "util/descriptor_set.hpp"

namespace tern {

class Descriptor {
 public:
  Descriptor() = default;
  // The number may change. If it must and cannot, the descriptor is empty and errno says why.
  explicit Descriptor(int number) noexcept : number_(number) {
    if (number >= 0 && number <= STDERR_FILENO) {
      number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
      close(number);
    }
    owned.insert(number_);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(release());
  }

  [[nodiscard]] int get() const noexcept { return number_; }
  int release() noexcept {
    owned.erase(number_);
    return std::exchange(number_, -1);
  }
  explicit operator bool() const noexcept { return number_ >= 0; }

  // The numbers that Descriptors own, for forks.hpp.
  static constinit inline DescriptorSet owned;

 private:
  int number_ = -1;
};

// Holds a number, to be given up when there is no other.
inline Descriptor spare_descriptor() noexcept { return Descriptor(open("/", O_PATH | O_CLOEXEC)); }

// Opens /dev/null as each standard stream that is closed, so that no other library's descriptor can
// take its number either.
inline void fill_standard_streams() noexcept {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    // Another thread may have been quicker.
    if (const int opened = open("/dev/null", O_RDWR); opened > STDERR_FILENO) close(opened);
  }
}

}  // namespace tern
