// Service names on one host, with no server and no file. A process keeps the names that it has
// published in a memfd, and advertises that in the name of an abstract socket. A reader finds the
// sockets in /proc/net/unix and opens each memfd through /proc/PID/fd. So the publisher need not
// be in an MPI call, the kernel keeps other users out, and the names end with the process.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "util/descriptor.hpp"

namespace tern::mpi {

class NameBoard {
 public:
  using Ports = std::map<std::string, std::string>;  // by service

  [[nodiscard]] const Ports& own() const noexcept { return own_; }

  // False, with nothing changed, if this or another process of the user has the service.
  bool post(const std::string& service, const std::string& port);
  void withdraw(const std::string& service);
  [[nodiscard]] std::optional<std::string> find(const std::string& service) const;

 private:
  void write_out();

  Ports own_;
  // Open only while there are names.
  Descriptor memory_;
  Descriptor signpost_;
};

}  // namespace tern::mpi
