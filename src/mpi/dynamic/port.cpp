#include "mpi/dynamic/port.hpp"

#include <algorithm>
#include <cerrno>
#include <list>

#include "mpi/dynamic/handshake.hpp"
#include "mpi/dynamic/stream.hpp"
#include "netmod/loader.hpp"
#include "netmod/tcp/probe.hpp"
#include "netmod/tcp/sockets.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern::mpi {
namespace {

using handshake::Step;

constexpr std::size_t kMostCallers = 32;
// How long a challenged caller is left alone to answer, which keeps clients in order of arrival.
constexpr Nanoseconds kHeadStart = 100 * kMillisecond;
constexpr Nanoseconds kCheckPeriod = 50 * kMillisecond;

// The callers that have been taken from the queues and have not yet proved the secret. Hanging up
// on one does no harm, since a real client calls again.
class Lobby {
 public:
  explicit Lobby(const Secret& secret) : secret_(secret) {}

  void admit_from(int listener) {
    Descriptor socket = netmod::tcp::accept_from(listener);
    const bool no_room = !socket && (errno == EMFILE || errno == ENFILE);
    if (no_room && callers_.empty()) fail_system("accept a client");
    if (no_room || (socket && callers_.size() == kMostCallers)) make_room();
    if (socket) callers_.emplace_back().socket = std::move(socket);
  }

  // Hears everyone, and gives the first to have proved the secret.
  Descriptor take_proven() {
    for (auto caller = callers_.begin(); caller != callers_.end();) {
      const Standing standing = hear(*caller);
      if (standing == Standing::proven) return std::move(caller->socket);
      caller = standing == Standing::gone ? callers_.erase(caller) : std::next(caller);
    }
    return {};
  }

  // Nobody more should be admitted before this time.
  [[nodiscard]] Nanoseconds shut_until() const {
    Nanoseconds until = 0;
    for (const Caller& caller : callers_) {
      if (caller.challenged()) until = std::max(until, caller.challenged_at + kHeadStart);
    }
    return until;
  }

  void list_sockets(std::vector<pollfd>& watched) const {
    for (const Caller& caller : callers_) watched.push_back({caller.socket.get(), POLLIN, 0});
  }

 private:
  enum class Standing { unproven, proven, gone };

  struct Caller {
    [[nodiscard]] bool challenged() const noexcept { return challenged_at != 0; }

    Descriptor socket;
    std::string heard;
    handshake::Nonces nonces;
    Nanoseconds challenged_at = 0;
  };

  Standing hear(Caller& caller) const {
    const int socket = caller.socket.get();
    if (!receive_available(socket, caller.heard, handshake::kMessageLength)) return Standing::gone;
    if (caller.heard.size() < handshake::kMessageLength) return Standing::unproven;
    const std::string heard = caller.heard;
    caller.heard.clear();
    if (caller.challenged()) {
      return handshake::proves(heard, Step::answer, secret_, caller.nonces) ? Standing::proven
                                                                            : Standing::gone;
    }
    caller.nonces.client = ByteReader(heard).get<handshake::Nonces>().client;
    if (!handshake::proves(heard, Step::hello, secret_, caller.nonces)) {
      // A challenge that proves nothing tells a client with the wrong secret not to call again.
      send_bytes(socket, std::string(handshake::kMessageLength, '\0'));
      return Standing::gone;
    }
    caller.nonces.server = make_random<std::uint64_t>();
    caller.challenged_at = now();
    const bool sent =
        send_bytes(socket, handshake::message(Step::challenge, secret_, caller.nonces));
    return sent ? Standing::unproven : Standing::gone;
  }

  // Strangers cannot push out a caller that has said a valid hello.
  void make_room() {
    const auto stranger = std::find_if(callers_.begin(), callers_.end(),
                                       [](const Caller& caller) { return !caller.challenged(); });
    callers_.erase(stranger != callers_.end() ? stranger : callers_.begin());
  }

  const Secret& secret_;
  std::list<Caller> callers_;  // oldest first
};

}  // namespace

Port::Port(Callers callers) : name_{make_random<Secret>(), {}} {
  const nemesis::UnixName local = handshake::socket_name(name_.secret);
  const Descriptor& listener =
      listeners_.emplace_back(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener || bind(listener.get(), local.address(), local.length()) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    fail_system("open a port");
  }
  name_.address.network = netmod::network_identity();
  if (lower_case(trimmed(settings().netmod)) != "none") listen_for_other_hosts(callers);
}

void Port::listen_for_other_hosts(Callers callers) {
  const netmod::Options options = netmod::read_options(true);
  name_.address.offer(netmod::find_interfaces(options));
  if (name_.address.ips.empty()) return;
  const auto only = options.interfaces.empty() ? decltype(name_.address.ips)() : name_.address.ips;
  std::vector<Descriptor> sockets = netmod::tcp::listen_widely(only, options);
  if (callers == Callers::any) netmod::tcp::add_responders(sockets);
  for (Descriptor& socket : sockets) listeners_.push_back(std::move(socket));
  name_.address.port = netmod::tcp::port_of(listeners_.back().get());
}

std::optional<std::string> Port::accept(std::string_view own, Nanoseconds deadline,
                                        const std::function<void()>& check) {
  while (const Descriptor client = next_proven(deadline, check)) {
    const Nanoseconds patience = deadline_after(settings().peer_timeout);
    if (!send_bytes(client.get(), handshake::kYourTurn, patience)) continue;
    std::optional<std::string> theirs = receive_frame(client.get(), patience);
    if (theirs && send_frame(client.get(), own, patience)) return theirs;
  }
  return std::nullopt;
}

Descriptor Port::next_proven(Nanoseconds deadline, const std::function<void()>& check) {
  Lobby lobby(name_.secret);
  Nanoseconds next_check = check ? now() + kCheckPeriod : kNever;
  while (!closed_) {
    for (const Descriptor& listener : listeners_) {
      if (now() >= lobby.shut_until()) lobby.admit_from(listener.get());
    }
    if (Descriptor proven = lobby.take_proven()) return proven;
    if (now() >= deadline) return {};
    if (now() >= next_check) {
      check();
      next_check = now() + kCheckPeriod;
    }

    std::vector<pollfd> watched;
    lobby.list_sockets(watched);
    const Nanoseconds shut_until = lobby.shut_until();
    if (now() < shut_until) {
      wait_for_any(watched, std::min(deadline, shut_until));
      continue;
    }
    for (const Descriptor& listener : listeners_) watched.push_back({listener.get(), POLLIN, 0});
    wait_for_any(watched, std::min(deadline, next_check));
  }
  fail(MPI_ERR_PORT, "another thread closed the port");
}

// Closing the descriptors would not wake another thread.
void Port::close() noexcept {
  closed_ = true;
  for (const Descriptor& listener : listeners_) {
    shutdown(listener.get(), SHUT_RDWR);
    while (netmod::tcp::accept_from(listener.get())) {
    }
  }
}

}  // namespace tern::mpi
