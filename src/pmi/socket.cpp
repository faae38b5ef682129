#include "pmi/socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include "util/error.hpp"
#include "util/unix_socket.hpp"

namespace tern::pmi {
namespace {

struct AbstractAddress {
  explicit AbstractAddress(std::string_view name)
      : length(offsetof(sockaddr_un, sun_path) + 1 +
               name.copy(&address.sun_path[1], sizeof address.sun_path - 1)) {}
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{AF_UNIX, {}};
  socklen_t length;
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

[[noreturn]] void fail_gone() { fail(MPI_ERR_OTHER, "the connection to the launcher has closed"); }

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

Descriptor make_host_memory() {
  Descriptor memory(memfd_create("tern", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory) fail_system("make shared memory");
  return memory;
}

Descriptor listen_at(std::string_view name) {
  Descriptor listener = make_socket();
  const AbstractAddress address(name);
  if (bind(listener.get(), address.get(), address.length) != 0 ||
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
  const AbstractAddress address(name);
  if (TEMP_FAILURE_RETRY(connect(caller.get(), address.get(), address.length)) != 0) return {};
  return if_own_user(std::move(caller));
}

pid_t peer_process(int socket) { return peer_of(socket).pid; }

ssize_t send_some(int socket, std::string_view bytes, std::span<const int> descriptors) {
  return send_with_descriptors(socket, std::as_bytes(std::span(bytes)), descriptors);
}

ssize_t receive_some(int source, LineBuffer& lines, std::vector<Descriptor>* descriptors) {
  std::array<char, 32768> bytes;
  std::array<Descriptor, kMostDescriptorsPassed> passed;
  const ssize_t length =
      descriptors != nullptr
          ? receive_with_descriptors(source, std::as_writable_bytes(std::span(bytes)), passed)
          : TEMP_FAILURE_RETRY(read(source, bytes.data(), bytes.size()));
  if (length <= 0) return length;
  lines.append({bytes.data(), static_cast<std::size_t>(length)});
  for (Descriptor& each : passed) {
    if (each) descriptors->push_back(std::move(each));
  }
  return length;
}

void Connection::send(const Message& message, std::span<const int> descriptors) const {
  const std::string line = message.line() + '\n';
  for (std::string_view rest = line; !rest.empty(); descriptors = {}) {
    const ssize_t sent = send_some(socket_.get(), rest, descriptors);
    if (sent < 0) fail_system("write to the launcher");
    rest.remove_prefix(sent);
  }
}

std::optional<Message> Connection::next_reply() {
  while (const auto line = lines_.next()) {
    Message message = Message::parse(*line);
    if (message.command() != "tern_question") return message;
    question_ = message.number("number");
  }
  return std::nullopt;
}

int Connection::take_question() {
  for (pollfd readable{socket(), POLLIN, 0}; poll(&readable, 1, 0) > 0;) {
    if (receive_some(socket(), lines_, nullptr) <= 0) fail_gone();
  }
  next_reply();
  return std::exchange(question_, 0);
}

Message Connection::receive() {
  while (true) {
    if (std::optional<Message> reply = next_reply()) return std::move(*reply);
    if (receive_some(socket_.get(), lines_, &descriptors_) <= 0) fail_gone();
  }
}

Message Connection::ask(const Message& request) {
  send(request);
  return receive();
}

std::vector<Descriptor> Connection::take_descriptors(std::size_t count) {
  if (descriptors_.size() != count) {
    errno = EMFILE;  // the kernel drops those that it has no number for
    fail_system("receive the host's shared memory");
  }
  return std::exchange(descriptors_, {});
}

}  // namespace tern::pmi
