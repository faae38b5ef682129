#include "netmod/tcp/listener.hpp"

#include <cerrno>

#include "netmod/tcp/probe.hpp"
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
  return adopt(listen_on({IpAddress::loopback(), 0}), "listen on the loopback interface");
}

std::uint16_t Listener::listen_widely(const std::vector<IpAddress>& ips, const Options& options) {
  std::uint16_t port = 0;
  std::vector<Descriptor> sockets = tcp::listen_widely(ips, options);
  add_responders(sockets);
  for (Descriptor& socket : sockets) port = adopt(std::move(socket), "listen for other hosts");
  return port;
}

std::uint16_t Listener::adopt(Descriptor listener, const char* action) {
  Socket socket(poller_, std::move(listener), *this);
  if (!socket) fail_system(action);
  if (!spare_) spare_ = spare_descriptor();
  return port_of(sockets_.emplace_back(std::move(socket)).get());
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
      spare_ = spare_descriptor();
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
