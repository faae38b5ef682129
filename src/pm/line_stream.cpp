#include "pm/line_stream.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "pmi/connection.hpp"
#include "util/error.hpp"

namespace tern::pm {

Descriptor nonblocking(Descriptor descriptor) {
  fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
  return descriptor;
}

void Outbox::append(std::string_view bytes) {
  if (written_ >= size()) bytes_.erase(0, std::exchange(written_, 0));
  bytes_.append(bytes);
}

bool Outbox::write_to(int descriptor, std::size_t most) {
  if (empty()) return true;
  const ssize_t length = write(descriptor, &bytes_[written_], std::min(size(), most));
  if (length < 0 && errno != EAGAIN && errno != EINTR) {
    written_ = bytes_.size();
    return false;
  }
  written_ += std::max<ssize_t>(length, 0);
  return true;
}

LineStream::LineStream(Descriptor socket) : input_(nonblocking(std::move(socket))) {}

LineStream::LineStream(Descriptor input, Descriptor output)
    : input_(nonblocking(std::move(input))), output_(nonblocking(std::move(output))) {}

void LineStream::send_line(std::string_view line) {
  if (!open()) return;
  outbox_.append(line);
  outbox_.append("\n");
}

void LineStream::send_with(const Message& message, std::span<const int> descriptors) {
  const std::string line = message.line() + '\n';
  const ssize_t sent = send_with_descriptors(output(), std::as_bytes(std::span(line)), descriptors);
  if (sent < 0 && errno != EPIPE) fail_system("pass shared memory to a rank");
  if (sent > 0) outbox_.append(std::string_view(line).substr(sent));
}

void LineStream::flush() {
  while (outbox_.write_to(output()) && !outbox_.empty()) {
    pollfd room{output(), POLLOUT, 0};
    poll(&room, 1, -1);
  }
}

void LineStream::watch(EventLoop& loop, EventLoop::Handler handler) {
  if (!open()) return;
  outbox_.write_to(output());
  if (!outbox_.empty()) loop.when_ready(output(), POLLOUT, [] {});
  loop.when_ready(input_.get(), POLLIN, std::move(handler));
}

bool LineStream::receive() {
  if (!open()) return false;
  const ssize_t length = pmi::receive_some(input_.get(), lines_, output_ ? nullptr : &descriptors_);
  if (length == 0 || (length < 0 && errno != EAGAIN)) input_ = {};
  return length > 0;
}

}  // namespace tern::pm
