// The names of a process's Unix sockets. They are abstract, so nothing is left behind.
#pragma once

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace tern::nemesis {

class UnixName {
 public:
  UnixName(const char* purpose, std::uint64_t job, std::uint64_t number) {
    address_.sun_family = AF_UNIX;
    const std::string name = fmt::format("tern/{:x}/{}/{}", job, purpose, number);
    length_ = offsetof(sockaddr_un, sun_path) + 1 +
              name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1);
  }

  [[nodiscard]] const sockaddr* address() const noexcept {
    return reinterpret_cast<const sockaddr*>(&address_);
  }
  [[nodiscard]] socklen_t length() const noexcept { return length_; }

 private:
  sockaddr_un address_{};
  socklen_t length_;
};

}  // namespace tern::nemesis
