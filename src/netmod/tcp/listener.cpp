#include "netmod/tcp/listener.hpp"

#include <fcntl.h>

#include <cerrno>

#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::netmod::tcp {
namespace {

constexpr std::size_t kMaxStrangers = 128;
constexpr std::size_t kMaxChallenged = 4096;
constexpr int kAcceptsPerPoll = 32;
constexpr Nanoseconds kHelloTime = kSecond;

}  // namespace

std::uint16_t Listener::listen_on_loopback() {
  if (!bind_all({IpAddress::loopback()}, 0)) fail_system("listen on the loopback interface");
  return port_of(sockets_.back().get());
}

std::uint16_t Listener::listen_widely(const std::vector<IpAddress>& ips, const Options& options) {
  const bool any_port = options.first_port == 0;
  // The port that the kernel picks for one address may be taken on another.
  const unsigned tries = any_port ? 16 : options.last_port - options.first_port + 1;
  const auto start = make_random<std::uint16_t>();  // so that the ranks of a host seldom collide
  for (unsigned i = 0; i < tries; ++i) {
    const auto port =
        static_cast<std::uint16_t>(any_port ? 0 : options.first_port + (start + i) % tries);
    const bool bound = !ips.empty() ? bind_all(ips, port)
                                    : bind_all({IpAddress{16}}, port) ||
                                          (errno == EAFNOSUPPORT && bind_all({IpAddress{4}}, port));
    if (bound) return port_of(sockets_.back().get());
    if (errno != EADDRINUSE) break;
  }
  if (any_port || errno != EADDRINUSE) fail_system("listen for other hosts");
  fail(MPI_ERR_OTHER, "every port from {} to {} is in use; widen TERN_PORT_RANGE",
       options.first_port, options.last_port);
}

bool Listener::bind_all(const std::vector<IpAddress>& ips, std::uint16_t port) {
  std::vector<Socket> bound;
  for (const IpAddress& ip : ips) {
    if (!bound.emplace_back(poller_, listen_on({ip, port}), static_cast<Watcher&>(*this))) {
      return false;
    }
    port = port_of(bound.back().get());
  }
  for (Socket& socket : bound) sockets_.push_back(std::move(socket));
  if (!spare_) spare_ = Descriptor(open("/", O_PATH | O_CLOEXEC));
  return true;
}

void Listener::ready(int descriptor, bool /*readable*/) noexcept {
  const auto found = callers_.find(descriptor);
  if (found == callers_.end()) return accept_callers(descriptor);
  if (found->second.challenged) return judge(found->second);
  challenge(found->second);
}

void Listener::accept_callers(int listener) noexcept {
  for (int i = 0; i < kAcceptsPerPoll; ++i) {
    Socket socket(poller_, accept_from(listener), *this);
    if (!socket && errno != EMFILE && errno != ENFILE) return;
    if (!socket && strangers_.empty()) {
      // Left in the queue, the caller would wait for ever and this process would never sleep.
      spare_ = {};
      accept_from(listener);
      spare_ = Descriptor(open("/", O_PATH | O_CLOEXEC));
      return;
    }
    if (!socket || stranger_count_ == kMaxStrangers) remove(strangers_.front());
    if (!socket) continue;
    Caller& caller = callers_[socket.get()];
    caller.socket = std::move(socket);
    caller.deadline = now() + kHelloTime;
    poller_.wake_by(caller.deadline);
    strangers_.push_back(caller);
    ++stranger_count_;
    challenge(caller);
  }
}

void Listener::challenge(Caller& caller) noexcept {
  Hello& hello = caller.hello;
  const Heard heard = hear(caller.socket.get(), &hello, sizeof hello, caller.filled);
  if (heard == Heard::part && caller.filled < offsetof(Hello, to)) return;
  if (heard == Heard::ending || hello.magic != kMagic) return remove(caller).close();
  if (heard == Heard::part && hello.version == kVersion) return;

  Challenge reply{kMagic, Greeting::welcome, {}, 0};
  if (hello.version != kVersion) {
    reply.greeting = Greeting::other_version;
  } else if (hello.to != self_.name || hello.proof != proof_of(Step::hello, secret_, hello)) {
    reply.greeting = Greeting::other_process;
  } else {
    caller.self = self_;
    caller.self.nonce = make_random<std::uint64_t>();
    reply.from = caller.self;
    reply.proof = proof_of(Step::challenge, secret_, hello, caller.self);
  }
  if (!say(caller.socket.get(), reply) || reply.greeting != Greeting::welcome) {
    return remove(caller).close();
  }
  if (callers_.size() - stranger_count_ == kMaxChallenged) remove(challenged_.front());
  caller.unlink();
  --stranger_count_;
  caller.challenged = true;
  caller.pulse.start(caller.socket.get(), self_.peer_timeout, kNever);
  challenged_.push_back(caller);
}

void Listener::judge(Caller& caller) noexcept {
  const Heard heard = hear(caller.socket.get(), &caller.answer, sizeof(Answer), caller.filled);
  if (heard == Heard::part) return;
  const bool proven =
      heard == Heard::whole &&
      caller.answer.proof == proof_of(Step::answer, secret_, caller.hello, caller.self);
  const Introduction peer = caller.hello.from;
  Proven result{remove(caller), peer};
  // A dialer that has hung up, or said goodbye, has no use for the connection.
  char next = 0;
  if (proven && recv(result.socket.get(), &next, 1, MSG_PEEK) < 0 && only_early(errno)) {
    owner_.admit(result);
  }
}

Socket Listener::remove(Caller& caller) noexcept {
  Socket socket = std::move(caller.socket);
  caller.unlink();
  if (!caller.challenged) --stranger_count_;
  callers_.erase(socket.get());
  return socket;
}

void Listener::tick(Nanoseconds time) noexcept {
  while (!strangers_.empty() && strangers_.front().deadline <= time) remove(strangers_.front());
  if (!strangers_.empty()) poller_.wake_by(strangers_.front().deadline);
  for (Caller& caller : challenged_) {
    if (caller.pulse.stopped(caller.socket.get(), time)) remove(caller);
  }
  if (!challenged_.empty()) poller_.wake_by(time + Pulse::period(self_.peer_timeout));
}

}  // namespace tern::netmod::tcp
