// The system calls that set up TCP sockets and judge whether their other end is alive.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "netmod/tcp/address.hpp"
#include "util/clock.hpp"
#include "util/descriptor.hpp"

namespace tern::netmod::tcp {

// How long a call may go unanswered before another is made. The kernel backs off between SYNs, and
// would be slow to see that a link has come back, or that a queue has room again.
constexpr Nanoseconds kCallTime = 1500 * kMillisecond;

// Each gives a socket that never blocks, or an empty one with errno set.
Descriptor listen_on(const Route& route) noexcept;
Descriptor start_dialing(const Route& route) noexcept;
Descriptor accept_from(int listener) noexcept;
// The same in steps, between which options can be set.
Descriptor make_tcp_socket(const Route& route) noexcept;
void set_option(int socket, int level, int option, std::int64_t value) noexcept;
bool start_listening(int socket, const Route& route) noexcept;
bool start_connecting(int socket, const Route& route) noexcept;

// Sockets that share a port within TERN_PORT_RANGE. No addresses means all of them. Throws.
std::vector<Descriptor> listen_widely(const std::vector<IpAddress>& ips, const Options& options);

// The usual soft limit of 1024 is less than a large job needs.
void raise_descriptor_limit() noexcept;

std::optional<IpAddress> ip_of(int socket) noexcept;
// The port is 0 where there is no IP address.
Route route_of(const sockaddr& address) noexcept;
Route bound_route(int socket) noexcept;
Route peer_route(int socket) noexcept;
inline std::uint16_t port_of(int socket) noexcept { return bound_route(socket).port; }
// Bytes that the other end's kernel has not acknowledged.
int unacknowledged(int socket) noexcept;

// Whether a failed call on a socket that never blocks may simply be made again.
bool only_early(int error) noexcept;
// In words; 0 is the end of the stream.
std::string describe_ending(int error);

// Writes a handshake message, which a new socket always has room for.
template <class Message>
bool say(int socket, const Message& message) noexcept {
  return send(socket, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

enum class Heard { part, whole, ending };
// Reads more of a handshake message, and nothing beyond it. At an ending errno says which.
Heard hear(int socket, void* message, std::size_t length, std::size_t& filled) noexcept;

// Tells a partition from a peer that is only outside MPI. Both kernels send keepalives, so
// segments keep arriving from a live host even while neither process runs and a window is shut.
// TCP_USER_TIMEOUT would not do: it also ends a connection whose reader merely stays away.
class Pulse {
 public:
  // How often stopped() should be asked.
  static Nanoseconds period(Nanoseconds timeout) noexcept;

  void start(int socket, Nanoseconds timeout, Nanoseconds peers_timeout) noexcept;
  [[nodiscard]] bool stopped(int socket, Nanoseconds time) noexcept;

 private:
  Nanoseconds limit_ = kNever;
  Nanoseconds last_beat_ = 0;
  std::uint32_t segments_ = 0;  // wraps, even to zero
  bool counted_ = false;
};

}  // namespace tern::netmod::tcp
