// A rank's end of its socket to a launcher, over which it sends lines and descriptors.
#pragma once

#include <sys/types.h>

#include <deque>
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
  // The next reply. Questions and late values may come at any time, and are set aside.
  Message receive();
  // Reads without waiting, and says whether anything had come.
  bool listen();
  // The number of the latest question, or 0.
  int take_question() noexcept { return std::exchange(question_, 0); }
  Message ask(const Message& request);
  // The descriptors received so far, which must be that many.
  std::vector<Descriptor> take_descriptors(std::size_t count);

  [[nodiscard]] int socket() const noexcept { return socket_.get(); }

  std::vector<Message> late_values;  // for the owner to take

 private:
  void read_and_sort();

  Descriptor socket_;
  int question_ = 0;
  std::deque<Message> replies_;
  LineBuffer lines_;
  std::vector<Descriptor> descriptors_;
};

}  // namespace tern::pmi
