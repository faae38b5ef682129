#include "util/unix_socket.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "util/error.hpp"

namespace tern {
namespace {

struct Envelope {
  // The kernel closes any descriptors that it receives beyond that many.
  Envelope(std::span<const std::byte> bytes, std::size_t descriptors) noexcept
      : data{const_cast<std::byte*>(bytes.data()), bytes.size()} {
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = descriptors == 0 ? 0 : CMSG_LEN(descriptors * sizeof(int));
  }

  iovec data;
  alignas(cmsghdr) char control[CMSG_SPACE(kMostDescriptorsPassed * sizeof(int))]{};
  msghdr message{};
};

Descriptor make_socket() {
  Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!made) fail_system("make a Unix socket");
  return made;
}

Descriptor if_own_user(Descriptor socket) {
  const uid_t user = peer_of(socket.get()).uid;
  return user == geteuid() || user == 0 ? std::move(socket) : Descriptor();
}

}  // namespace

DescriptorPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_system("make a socket pair");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

DescriptorPair make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor listen_at(std::string_view name) {
  Descriptor listener = make_socket();
  const AbstractName abstract(name);
  if (bind(listener.get(), abstract.address(), abstract.length()) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    fail_system("listen on a Unix socket");
  }
  return listener;
}

Descriptor accept_own_user(int listener) {
  Descriptor accepted(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  if (!accepted && errno != EINTR && errno != ECONNABORTED) fail_system("accept a connection");
  return if_own_user(std::move(accepted));
}

Descriptor connect_own_user(std::string_view name) {
  Descriptor caller = make_socket();
  const AbstractName abstract(name);
  if (TEMP_FAILURE_RETRY(connect(caller.get(), abstract.address(), abstract.length())) != 0)
    return {};
  return if_own_user(std::move(caller));
}

ucred peer_of(int socket) noexcept {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t length = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer;
}

ssize_t send_with_descriptors(int socket, std::span<const std::byte> bytes,
                              std::span<const int> descriptors) noexcept {
  Envelope envelope(bytes, descriptors.size());
  if (cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.message)) {
    rights->cmsg_len = envelope.message.msg_controllen;
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.message, MSG_NOSIGNAL));
}

ssize_t receive_with_descriptors(int socket, std::span<std::byte> bytes,
                                 std::span<Descriptor> descriptors) noexcept {
  Envelope envelope(bytes, descriptors.size());
  const ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC));
  const cmsghdr* const rights = length >= 0 ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return length;
  for (std::size_t at = 0; CMSG_LEN(at * sizeof(int)) < rights->cmsg_len; ++at) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights) + at * sizeof number, sizeof number);
    descriptors[at] = Descriptor(number);
  }
  return length;
}

}  // namespace tern
