// Unix stream sockets with abstract names, which leave no file behind, and the passing of
// descriptors over them. Every descriptor made here is closed on exec.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "pmi/message.hpp"
#include "util/descriptor.hpp"

namespace tern::pmi {

using DescriptorPair = std::pair<Descriptor, Descriptor>;

DescriptorPair make_socket_pair();
DescriptorPair make_pipe();  // the reading end is first
Descriptor make_host_memory();

Descriptor listen_at(std::string_view name);
// Any user can reach an abstract name, so these two give nothing unless the other end belongs to
// this user or to root.
Descriptor accept_own_user(int listener);
Descriptor connect_own_user(std::string_view name);
// The process that made the other end.
pid_t peer_process(int socket);

// One sendmsg, with at most two descriptors, that raises no SIGPIPE.
ssize_t send_some(int socket, std::string_view bytes, std::span<const int> descriptors = {});
// One read into `lines`. Descriptors are kept if there is a place for them.
ssize_t receive_some(int source, LineBuffer& lines, std::vector<Descriptor>* descriptors);

// Blocking requests and replies. Throws when the other end has gone.
class Connection {
 public:
  explicit Connection(Descriptor socket) noexcept : socket_(std::move(socket)) {}

  // Writes the line whole, which other launchers rely on.
  void send(const Message& message, std::span<const int> descriptors = {}) const;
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
