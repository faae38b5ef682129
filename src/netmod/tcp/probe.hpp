// Tells a listener whose queue is full from a host that cannot be reached. To a caller both are
// silent: the kernel drops the SYNs that it has no room for until the owner next enters MPI.
//
// So a second socket, the responder, shares the listener's port, and with it the route and the
// firewall's rules. The kernel hands it the SYNs of probes alone, and it completes no connection,
// so it never fills. Like a keepalive, this works while the owner computes or is stopped.
#pragma once

#include "netmod/tcp/address.hpp"
#include "util/descriptor.hpp"

namespace tern::netmod::tcp {

// Adds a responder for each of these listeners, where the kernel allows one. They are to be closed
// with the listeners, and have nothing to accept.
void add_responders(std::vector<Descriptor>& listeners);

class Probe {
 public:
  Probe() = default;
  explicit Probe(const Route& route) noexcept;

  [[nodiscard]] bool sent() const noexcept { return sent_; }
  // Whether the listener's kernel has answered yet.
  [[nodiscard]] bool answered() const noexcept;

 private:
  Descriptor socket_;
  bool sent_ = false;
  bool to_loopback_ = false;
  bool refused_ = false;
};

}  // namespace tern::netmod::tcp
