#include "netmod/tcp/sockets.hpp"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::netmod::tcp {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
// Keepalives are at least a second apart.
constexpr Nanoseconds kShortestTimeout = 2 * kSecond;

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

socklen_t fill(SocketAddress& address, const Route& route) noexcept {
  std::memset(&address, 0, sizeof address);
  address.any.sa_family = route.ip.family();
  if (route.ip.length == 4) {
    address.v4.sin_port = htons(route.port);
    std::memcpy(&address.v4.sin_addr, route.ip.bytes.data(), 4);
    return sizeof address.v4;
  }
  address.v6.sin6_port = htons(route.port);
  std::memcpy(&address.v6.sin6_addr, route.ip.bytes.data(), 16);
  return sizeof address.v6;
}

SocketAddress name_of(int socket, decltype(&getsockname) ask = getsockname) noexcept {
  SocketAddress address{};
  socklen_t length = sizeof address;
  ask(socket, &address.any, &length);
  return address;
}

template <class Make>
Descriptor with_room(Make make) noexcept {
  Descriptor made(make());
  if (made || errno != EMFILE) return made;
  raise_descriptor_limit();
  return Descriptor(make());
}

// Nothing on the loopback interface can be congested, and an algorithm that paces, such as BBR,
// only slows it. Reno is the one that every kernel has and every user may choose.
void drop_pacing(int socket) noexcept {
  constexpr std::string_view kReno = "reno";
  setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, kReno.data(), kReno.size());
}

// None, with errno set, unless every address can have the port.
std::vector<Descriptor> listen_on_all(const std::vector<IpAddress>& ips, std::uint16_t port) {
  std::vector<Descriptor> bound;
  for (const IpAddress& ip : ips) {
    if (!bound.emplace_back(listen_on({ip, port}))) return {};
    port = port_of(bound.back().get());
  }
  return bound;
}

}  // namespace

std::vector<Descriptor> listen_widely(const std::vector<IpAddress>& ips, const Options& options) {
  const bool any_port = options.first_port == 0;
  // The port that the kernel picks for one address may be taken on another.
  const unsigned tries = any_port ? 16 : options.last_port - options.first_port + 1;
  const auto start = make_random<std::uint16_t>();  // so that the ranks of a host seldom collide
  for (unsigned i = 0; i < tries; ++i) {
    const auto port =
        static_cast<std::uint16_t>(any_port ? 0 : options.first_port + (start + i) % tries);
    auto bound = listen_on_all(ips.empty() ? std::vector{IpAddress{16}} : ips, port);
    if (bound.empty() && ips.empty() && errno == EAFNOSUPPORT) {
      bound = listen_on_all({IpAddress{4}}, port);
    }
    if (!bound.empty()) return bound;
    if (errno != EADDRINUSE) break;
  }
  if (any_port || errno != EADDRINUSE) fail_system("listen for other hosts");
  fail(MPI_ERR_OTHER, "every port from {} to {} is in use; widen TERN_PORT_RANGE",
       options.first_port, options.last_port);
}

void set_option(int socket, int level, int option, std::int64_t value) noexcept {
  const int narrow = static_cast<int>(value);
  setsockopt(socket, level, option, &narrow, sizeof narrow);
}

Descriptor make_tcp_socket(const Route& route) noexcept {
  Descriptor made =
      with_room([&] { return socket(route.ip.family(), SOCK_STREAM | kSocketFlags, 0); });
  if (!made) return {};
  // Accepted sockets inherit these.
  set_option(made.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  if (route.ip.is_loopback()) drop_pacing(made.get());
  return made;
}

bool start_listening(int socket, const Route& route) noexcept {
  if (route.port != 0) set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (route.ip.length == 16) {
    set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    // getifaddrs also lists tentative addresses, as all are on a link that has no carrier.
    set_option(socket, IPPROTO_IP, IP_FREEBIND, 1);
  }
  SocketAddress address;
  const socklen_t length = fill(address, route);
  // The kernel's queue holds the callers of a rank that is computing, so it is as long as allowed.
  return bind(socket, &address.any, length) == 0 && listen(socket, INT32_MAX) == 0;
}

bool start_connecting(int socket, const Route& route) noexcept {
  SocketAddress address;
  const socklen_t length = fill(address, route);
  return connect(socket, &address.any, length) == 0 || errno == EINPROGRESS;
}

Descriptor listen_on(const Route& route) noexcept {
  Descriptor made = make_tcp_socket(route);
  return made && start_listening(made.get(), route) ? std::move(made) : Descriptor();
}

Descriptor start_dialing(const Route& route) noexcept {
  Descriptor made = make_tcp_socket(route);
  return made && start_connecting(made.get(), route) ? std::move(made) : Descriptor();
}

Descriptor accept_from(int listener) noexcept {
  return with_room([&] { return accept4(listener, nullptr, nullptr, kSocketFlags); });
}

void raise_descriptor_limit() noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::optional<IpAddress> ip_of(int socket) noexcept {
  const SocketAddress address = name_of(socket);
  if (address.any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr)) {
    return IpAddress::from(&address.any);
  }
  IpAddress ip;
  std::memcpy(ip.bytes.data(), &address.v6.sin6_addr.s6_addr[12], ip.length);
  return ip;
}

Route route_of(const sockaddr& address) noexcept {
  const auto& known = reinterpret_cast<const SocketAddress&>(address);
  const std::optional<IpAddress> ip = IpAddress::from(&address);
  if (!ip) return {};
  return {*ip, ntohs(ip->length == 4 ? known.v4.sin_port : known.v6.sin6_port)};
}

Route bound_route(int socket) noexcept { return route_of(name_of(socket).any); }

Route peer_route(int socket) noexcept { return route_of(name_of(socket, getpeername).any); }

int unacknowledged(int socket) noexcept {
  int bytes = 0;
  ioctl(socket, SIOCOUTQ, &bytes);
  return bytes;
}

bool only_early(int error) noexcept { return error == EAGAIN || error == EINTR; }

std::string describe_ending(int error) {
  return error == 0 ? "the connection was closed" : std::generic_category().message(error);
}

Heard hear(int socket, void* message, std::size_t length, std::size_t& filled) noexcept {
  const ssize_t count = recv(socket, static_cast<char*>(message) + filled, length - filled, 0);
  if (count == 0) errno = 0;
  if (count <= 0) return only_early(errno) ? Heard::part : Heard::ending;
  filled += count;
  if (filled < length) return Heard::part;
  filled = 0;
  return Heard::whole;
}

Nanoseconds Pulse::period(Nanoseconds timeout) noexcept {
  return std::clamp(timeout, kShortestTimeout, 600 * kSecond) / 12;
}

void Pulse::start(int socket, Nanoseconds timeout, Nanoseconds peers_timeout) noexcept {
  constexpr std::int64_t kMostProbes = 127;
  constexpr std::int64_t kLongestInterval = 3600;
  timeout = std::max(timeout, kShortestTimeout);
  // One period may pass before the last beat is seen, and another before the silence is.
  limit_ = timeout - 2 * period(timeout);
  last_beat_ = now();
  const Nanoseconds stricter = std::min(timeout, peers_timeout);
  if (stricter == kNever) return;
  const auto interval = std::clamp<std::int64_t>(stricter / 6 / kSecond, 1, kLongestInterval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kMostProbes);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool Pulse::stopped(int socket, Nanoseconds time) noexcept {
  tcp_info info{};
  socklen_t length = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &length);
  // A kernel that counts no segments leaves the matter to its own keepalives.
  counted_ |= info.tcpi_segs_in != 0;
  if (!counted_) return false;
  if (std::exchange(segments_, info.tcpi_segs_in) != info.tcpi_segs_in) last_beat_ = time;
  // If only this direction is cut, segments still arrive but acknowledge nothing.
  const bool unheard =
      info.tcpi_retransmits > 1 && info.tcpi_last_ack_recv * kMillisecond >= limit_;
  return unheard || time - last_beat_ >= limit_;
}

}  // namespace tern::netmod::tcp
