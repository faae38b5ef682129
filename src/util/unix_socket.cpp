#include "util/unix_socket.hpp"

#include <sys/socket.h>

#include <cstring>

namespace tern {
namespace {

struct Envelope {
  Envelope(const std::byte* bytes, std::size_t length) noexcept
      : data{const_cast<std::byte*>(bytes), length} {
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = CMSG_LEN(sizeof(int));  // the kernel closes any more than one
  }

  iovec data;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr message{};
};

}  // namespace

bool is_same_user(int socket) noexcept {
  ucred other{};
  socklen_t length = sizeof other;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &length) == 0 &&
         other.uid == geteuid();
}

bool send_with_descriptor(int socket, std::span<const std::byte> bytes, int descriptor) noexcept {
  Envelope envelope(bytes.data(), bytes.size());
  cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.message);
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  return sendmsg(socket, &envelope.message, MSG_NOSIGNAL) == std::ssize(bytes);
}

ssize_t receive_with_descriptor(int socket, std::span<std::byte> bytes,
                                Descriptor& descriptor) noexcept {
  Envelope envelope(bytes.data(), bytes.size());
  const ssize_t length = recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC);
  const cmsghdr* const rights = length >= 0 ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    descriptor = Descriptor(number);
  }
  return length;
}

}  // namespace tern
