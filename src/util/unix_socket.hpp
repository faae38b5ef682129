// Who is at the other end of a Unix socket, and passing descriptors over one.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <span>

#include "util/descriptor.hpp"

namespace tern {

// With no process and no user, if it cannot be told.
ucred peer_of(int socket) noexcept;
inline bool is_same_user(int socket) noexcept { return peer_of(socket).uid == geteuid(); }

constexpr std::size_t kMostDescriptorsPassed = 2;

// As send(2), raising no SIGPIPE.
ssize_t send_with_descriptors(int socket, std::span<const std::byte> bytes,
                              std::span<const int> descriptors) noexcept;
// As recv(2). The descriptors for which none came are left as they were.
ssize_t receive_with_descriptors(int socket, std::span<std::byte> bytes,
                                 std::span<Descriptor> descriptors) noexcept;

// One message. False, with errno set, unless it went whole.
inline bool send_with_descriptor(int socket, std::span<const std::byte> bytes,
                                 int descriptor) noexcept {
  return send_with_descriptors(socket, bytes, {&descriptor, 1}) == std::ssize(bytes);
}
inline ssize_t receive_with_descriptor(int socket, std::span<std::byte> bytes,
                                       Descriptor& descriptor) noexcept {
  return receive_with_descriptors(socket, bytes, {&descriptor, 1});
}

}  // namespace tern
