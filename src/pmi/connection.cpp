#include "pmi/connection.hpp"

#include <poll.h>

#include <array>
#include <cerrno>

#include "util/error.hpp"

namespace tern::pmi {
namespace {

[[noreturn]] void fail_gone() { fail(MPI_ERR_OTHER, "the connection to the launcher has closed"); }

}  // namespace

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

bool Connection::try_send(const Message& message, std::span<const int> descriptors) const {
  const std::string line = message.line() + '\n';
  for (auto rest = std::as_bytes(std::span(line)); !rest.empty(); descriptors = {}) {
    const ssize_t sent = send_with_descriptors(socket(), rest, descriptors);
    if (sent < 0) return false;
    rest = rest.subspan(sent);
  }
  return true;
}

void Connection::send(const Message& message, std::span<const int> descriptors) const {
  if (!try_send(message, descriptors)) fail_system("write to the launcher");
}

void Connection::read_and_sort() {
  if (receive_some(socket(), lines_, &descriptors_) <= 0) fail_gone();
  while (const auto line = lines_.next()) {
    Message message = Message::parse(*line);
    if (message.command() == "tern_question") {
      question_ = message.number("number");
    } else if (message.command() == "tern_late_value") {
      late_values.push_back(std::move(message));
    } else {
      replies_.push_back(std::move(message));
    }
  }
}

bool Connection::listen() {
  bool any = false;
  for (pollfd readable{socket(), POLLIN, 0}; poll(&readable, 1, 0) > 0; any = true) read_and_sort();
  return any;
}

Message Connection::receive() {
  while (replies_.empty()) read_and_sort();
  Message reply = std::move(replies_.front());
  replies_.pop_front();
  return reply;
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
