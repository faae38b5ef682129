#include "mpi/dynamic/stream.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "mpid/ch3/progress.hpp"
#include "netmod/tcp/sockets.hpp"
#include "util/bytes.hpp"
#include "util/descriptor.hpp"

namespace tern::mpi {

using netmod::tcp::only_early;

bool send_bytes(int socket, std::string_view bytes, Nanoseconds deadline) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (!only_early(errno) || !ch3::wait_for_descriptor(socket, POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

bool receive_available(int socket, std::string& bytes, std::size_t length) {
  std::array<char, 4096> chunk;
  while (bytes.size() < length) {
    const ssize_t received =
        recv(socket, chunk.data(), std::min(chunk.size(), length - bytes.size()), MSG_DONTWAIT);
    if (received <= 0) return received < 0 && only_early(errno);
    bytes.append(chunk.data(), received);
  }
  return true;
}

std::optional<std::string> receive_bytes(int socket, std::size_t length, Nanoseconds deadline) {
  std::string bytes;
  while (receive_available(socket, bytes, length)) {
    if (bytes.size() == length) return bytes;
    if (!ch3::wait_for_descriptor(socket, POLLIN, deadline)) break;
  }
  return std::nullopt;
}

bool send_frame(int socket, std::string_view bytes, Nanoseconds deadline) {
  ByteWriter frame;
  frame.put_text(bytes);
  return send_bytes(socket, frame.bytes(), deadline);
}

std::optional<std::string> receive_frame(int socket, Nanoseconds deadline) {
  const auto length = receive_bytes(socket, sizeof(std::uint32_t), deadline);
  if (!length) return std::nullopt;
  return receive_bytes(socket, ByteReader(*length).get<std::uint32_t>(), deadline);
}

void wait_for_any(std::span<const pollfd> watched, Nanoseconds deadline) {
  const Descriptor set(epoll_create1(EPOLL_CLOEXEC));
  if (!set) fail_system("wait for a connection");
  for (const pollfd& each : watched) {
    epoll_event event{static_cast<std::uint32_t>(each.events), {}};
    if (each.fd >= 0 && epoll_ctl(set.get(), EPOLL_CTL_ADD, each.fd, &event) != 0) {
      fail_system("wait for a connection");
    }
  }
  ch3::progress();  // even if a flood keeps the set ready
  ch3::wait_for_descriptor(set.get(), POLLIN, deadline);
}

}  // namespace tern::mpi
