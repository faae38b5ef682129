// The names of a process's Unix sockets. They are abstract, so nothing is left behind.
#pragma once

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdint>

namespace tern::nemesis {

class UnixName {
 public:
  UnixName(const char* purpose, std::uint64_t job, std::uint64_t number) {
    address_.sun_family = AF_UNIX;
    char* const name = address_.sun_path + 1;
    const char* const end = fmt::format_to(name, "tern/{:x}/{}/{}", job, purpose, number);
    length_ = offsetof(sockaddr_un, sun_path) + 1 + (end - name);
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
