// A rank's end of its socket to a launcher, over which it sends lines and descriptors.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "pmi/message.hpp"
#include "util/unix_socket.hpp"

namespace tern::pmi {

// One read into `lines`. Descriptors are kept if there is a place for them.
ssize_t receive_some(int source, LineBuffer& lines, std::vector<Descriptor>* descriptors);

// Blocking requests and replies. Throws when the other end has gone.
class Connection {
 public:
  explicit Connection(Descriptor socket) noexcept : socket_(std::move(socket)) {}

  // Writes the line whole, which other launchers rely on.
  void send(const Message& message, std::span<const int> descriptors = {}) const;
  // The same, but a failure only gives false.
  bool try_send(const Message& message, std::span<const int> descriptors = {}) const;
  // Sets aside any of mpiexec's questions that come first.
  Message receive();
  // The number of the latest question, or 0. It does not wait, and no reply may be due.
  int take_question();
  Message ask(const Message& request);
  // The descriptors received so far, which must be that many.
  std::vector<Descriptor> take_descriptors(std::size_t count);

  [[nodiscard]] int socket() const noexcept { return socket_.get(); }

 private:
  std::optional<Message> next_reply();

  Descriptor socket_;
  int question_ = 0;
  LineBuffer lines_;
  std::vector<Descriptor> descriptors_;
};

}  // namespace tern::pmi
