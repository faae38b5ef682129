// Who is at the other end of a Unix socket, and passing a descriptor over one.
#pragma once

#include <cstddef>
#include <span>

#include "util/descriptor.hpp"

namespace tern {

bool is_same_user(int socket) noexcept;

// One message, which raises no SIGPIPE. False, with errno set, unless it went whole.
bool send_with_descriptor(int socket, std::span<const std::byte> bytes, int descriptor) noexcept;
// As recv(2). `descriptor` is left empty if none came.
ssize_t receive_with_descriptor(int socket, std::span<std::byte> bytes,
                                Descriptor& descriptor) noexcept;

}  // namespace tern
