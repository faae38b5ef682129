// Unix sockets and pipes. Names are abstract, so no file is left behind, and every descriptor made
// or received here is closed on exec.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "util/descriptor.hpp"

namespace tern {

class AbstractName {
 public:
  explicit AbstractName(std::string_view name)
      : length_(offsetof(sockaddr_un, sun_path) + 1 +
                name.copy(&address_.sun_path[1], sizeof address_.sun_path - 1)) {}

  [[nodiscard]] const sockaddr* address() const noexcept {
    return reinterpret_cast<const sockaddr*>(&address_);
  }
  [[nodiscard]] socklen_t length() const noexcept { return length_; }

 private:
  sockaddr_un address_{AF_UNIX, {}};
  socklen_t length_;
};

using DescriptorPair = std::pair<Descriptor, Descriptor>;

DescriptorPair make_socket_pair();
DescriptorPair make_pipe();  // the reading end is first

// These three are for blocking stream sockets. Any user can reach an abstract name, so the last two
// give nothing unless the other end belongs to this user or to root.
Descriptor listen_at(std::string_view name);
Descriptor accept_own_user(int listener);
Descriptor connect_own_user(std::string_view name);

// Who made the other end: no process and no user, if it cannot be told.
ucred peer_of(int socket) noexcept;
inline bool is_same_user(int socket) noexcept { return peer_of(socket).uid == geteuid(); }

constexpr std::size_t kMostDescriptorsPassed = 2;

// As send(2), raising no SIGPIPE.
ssize_t send_with_descriptors(int socket, std::span<const std::byte> bytes,
                              std::span<const int> descriptors) noexcept;
// As recv(2). The descriptors for which none came are left as they were.
ssize_t receive_with_descriptors(int socket, std::span<std::byte> bytes,
                                 std::span<Descriptor> descriptors) noexcept;

}  // namespace tern
