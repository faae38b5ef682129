// The server's side of a port: a Unix socket for its own host, and TCP sockets for others.
// Nothing serves them outside accept(). Callers wait in the kernel's queue until then.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/dynamic/port_name.hpp"
#include "util/clock.hpp"
#include "util/descriptor.hpp"

namespace tern::mpi {

class Port {
 public:
  // Only a port for any number of callers can have its queue filled.
  enum class Callers { one, any };
  explicit Port(Callers callers = Callers::any);

  [[nodiscard]] const PortName& name() const noexcept { return name_; }

  // Gives `own` to the next client that proves the secret, and returns what that client gave.
  // Returns nothing at the deadline, and throws if the port is closed meanwhile. Several threads
  // may be in it at once. It calls `check`, which may throw, now and then while it waits.
  std::optional<std::string> accept(std::string_view own, Nanoseconds deadline,
                                    const std::function<void()>& check = {});

  // Refuses callers from now on, and ends every accept().
  void close() noexcept;

 private:
  void listen_for_other_hosts(Callers callers);
  Descriptor next_proven(Nanoseconds deadline, const std::function<void()>& check);

  PortName name_;
  std::vector<Descriptor> listeners_;
  bool closed_ = false;
};

}  // namespace tern::mpi
