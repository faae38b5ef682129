// Lines in both directions, without ever blocking. SIGPIPE must be blocked.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pm/event_loop.hpp"
#include "pmi/message.hpp"
#include "util/descriptor.hpp"

namespace tern::pm {

using pmi::Message;

Descriptor nonblocking(Descriptor descriptor);

// Bytes that wait for room in a descriptor.
class Outbox {
 public:
  void append(std::string_view bytes);
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size() - written_; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  // One write. If it fails for good, drops everything and returns false with errno set.
  bool write_to(int descriptor, std::size_t most = SIZE_MAX);

 private:
  std::string bytes_;
  std::size_t written_ = 0;
};

class LineStream {
 public:
  LineStream() = default;
  // A Unix socket, over which descriptors can be passed too.
  explicit LineStream(Descriptor socket);
  LineStream(Descriptor input, Descriptor output);

  // False once the other end has closed. Lines that came before that can still be taken.
  [[nodiscard]] bool open() const noexcept { return static_cast<bool>(input_); }
  [[nodiscard]] int socket() const noexcept { return input_.get(); }

  // Lines go out together, at the next watch().
  void send_line(std::string_view line);
  void send(const Message& message) { send_line(message.line()); }
  // Must be the first thing sent.
  void send_with(const Message& message, std::span<const int> descriptors);
  // Waits until everything is written or the other end has closed.
  void flush();

  // The handler should call receive().
  void watch(EventLoop& loop, EventLoop::Handler handler);
  // One read; false if it brought nothing.
  bool receive();
  std::optional<std::string_view> next_line() { return lines_.next(); }
  std::vector<Descriptor> take_descriptors() { return std::exchange(descriptors_, {}); }

 private:
  [[nodiscard]] int output() const noexcept { return output_ ? output_.get() : input_.get(); }

  Descriptor input_;
  Descriptor output_;  // unless input_ is a socket that serves both ways
  pmi::LineBuffer lines_;
  std::vector<Descriptor> descriptors_;
  Outbox outbox_;
};

}  // namespace tern::pm
