// A dead end that stays silent looks just like a server that has not yet called accept. So all of
// a port's addresses are called at once, and the first whose listener proves the secret is taken.
#include "mpi/dynamic/dial.hpp"

#include <algorithm>
#include <cerrno>
#include <vector>

#include "mpi/dynamic/handshake.hpp"
#include "mpi/dynamic/stream.hpp"
#include "mpid/ch3/progress.hpp"
#include "netmod/loader.hpp"
#include "netmod/tcp/probe.hpp"
#include "netmod/tcp/sockets.hpp"
#include "util/settings.hpp"

namespace tern::mpi {
namespace {

using handshake::Step;
using netmod::tcp::Pulse;
using netmod::tcp::Route;

// After one address has refused, the others get time to repeat a lost SYN and no more.
constexpr Nanoseconds kGraceAfterRefusal = 1500 * kMillisecond;
constexpr Nanoseconds kRedialPause = 10 * kMillisecond;
constexpr Nanoseconds kShortestCall = 250 * kMillisecond;
// A port hangs up only on a caller whose hello is late. Another program may always do so.
constexpr int kMostHangUps = 100;

// The calls to one address.
class Line {
 public:
  // No route means the Unix socket.
  Line(const Secret& secret, std::optional<Route> route) : secret_(secret), route_(route) {}

  // Does what needs no waiting. True once the listener has proved the secret.
  bool advance(Nanoseconds reach_by) {
    if (dead() || (!socket_ && !call())) return false;
    if ((greeted_ || greet()) && hear_challenge()) return true;
    if (socket_ && !queued_) judge_silence(reach_by);
    return false;
  }

  // The rest of the handshake. Nothing means that the server hung up, or that time ran out.
  std::optional<std::string> trade(std::string_view own, Nanoseconds deadline) {
    const int socket = socket_.get();
    if (!send_bytes(socket, handshake::message(Step::answer, secret_, nonces_)) ||
        !await_reply(deadline) || !receive_bytes(socket, handshake::kYourTurn.size()) ||
        !send_frame(socket, own, deadline_after(settings().peer_timeout)) || !await_reply(kNever)) {
      return std::nullopt;
    }
    return receive_frame(socket);
  }

  [[nodiscard]] bool dead() const noexcept { return !trouble_.empty(); }
  [[nodiscard]] bool refused() const noexcept { return refused_; }
  [[nodiscard]] std::string report() const {
    return fmt::format("{}: {}", route_ ? route_->text() : "on this host", trouble_);
  }
  [[nodiscard]] pollfd awaited() const noexcept {
    return {socket_.get(), static_cast<short>(greeted_ ? POLLIN : POLLOUT), 0};
  }
  // When to advance again even if the socket has nothing to say.
  [[nodiscard]] Nanoseconds due(Nanoseconds reach_by) const {
    if (dead()) return kNever;
    if (!socket_) return next_call_;
    return queued_ ? next_pulse() : call_ends(reach_by);
  }

 private:
  static Nanoseconds next_pulse() { return now() + Pulse::period(settings().peer_timeout); }

  [[nodiscard]] Nanoseconds call_ends(Nanoseconds reach_by) const {
    return std::clamp(std::max(reach_by, wait_until_), next_call_ + kShortestCall,
                      next_call_ + netmod::tcp::kCallTime);
  }

  // A port whose queue is full is as silent as a dead end, but answers a probe.
  void judge_silence(Nanoseconds reach_by) {
    queued_ = greeted_ && (!route_ || netmod::tcp::unacknowledged(socket_.get()) == 0);
    if (queued_ || now() < call_ends(reach_by)) return;
    if (probe_.answered()) wait_until_ = deadline_after(settings().peer_timeout);
    give_up(now() >= std::max(reach_by, wait_until_) ? "no answer" : "");
  }

  bool call() {
    if (now() < next_call_) return false;
    next_call_ = now() + kRedialPause;
    if (route_) {
      probe_ = netmod::tcp::Probe(*route_);
      socket_ = netmod::tcp::start_dialing(*route_);
      return socket_ || lose(errno);
    }
    const nemesis::UnixName name = handshake::socket_name(secret_);
    socket_ = Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    return (socket_ && connect(socket_.get(), name.address(), name.length()) == 0) || lose(errno);
  }

  bool greet() {
    nonces_ = {make_random<std::uint64_t>(), 0};
    const std::string hello = handshake::message(Step::hello, secret_, nonces_);
    if (send(socket_.get(), hello.data(), hello.size(), MSG_NOSIGNAL) < 0) {
      return !netmod::tcp::only_early(errno) && lose(errno);
    }
    if (route_) pulse_.start(socket_.get(), settings().peer_timeout, kNever);
    greeted_ = true;
    return true;
  }

  bool hear_challenge() {
    if (!receive_available(socket_.get(), heard_, handshake::kMessageLength)) return lose(EPIPE);
    if (heard_.size() < handshake::kMessageLength) {
      return queued_ && host_is_silent() && give_up("no answer within TERN_PEER_TIMEOUT");
    }
    nonces_.server = ByteReader(heard_).get<handshake::Nonces>().server;
    if (handshake::proves(heard_, Step::challenge, secret_, nonces_)) return true;
    refused_ = true;
    return give_up("what listens there has another secret");
  }

  bool host_is_silent() { return route_ && pulse_.stopped(socket_.get(), now()); }

  bool await_reply(Nanoseconds deadline) {
    while (!ch3::wait_for_descriptor(socket_.get(), POLLIN, std::min(deadline, next_pulse()))) {
      if (now() >= deadline || host_is_silent()) return false;
    }
    return true;
  }

  // These two end the call and return false. EAGAIN is a Unix socket's full queue.
  bool lose(int error) {
    const bool hung_up = error == EPIPE || error == ECONNRESET;
    if (error == EAGAIN || (hung_up && ++hang_ups_ < kMostHangUps)) return give_up({});
    refused_ = error == ECONNREFUSED;
    return give_up(netmod::tcp::describe_ending(hung_up ? 0 : error));
  }
  bool give_up(std::string trouble) {
    socket_ = {};
    probe_ = {};
    greeted_ = queued_ = false;
    heard_.clear();
    trouble_ = std::move(trouble);
    return false;
  }

  Secret secret_;
  std::optional<Route> route_;
  Descriptor socket_;
  netmod::tcp::Probe probe_;
  Nanoseconds wait_until_ = 0;  // on the strength of the last probe that was answered
  bool greeted_ = false;
  bool queued_ = false;  // the port's kernel has the hello
  handshake::Nonces nonces_;
  std::string heard_;
  Pulse pulse_;
  Nanoseconds next_call_ = 0;
  int hang_ups_ = 0;
  bool refused_ = false;
  std::string trouble_;  // why it is not to be called again
};

std::vector<Line> lines_to(const PortName& port) {
  std::vector<Line> lines;
  if (port.address.network == netmod::network_identity()) {
    lines.emplace_back(port.secret, std::nullopt);
    return lines;
  }
  const auto interfaces = netmod::find_interfaces(netmod::read_options(true));
  for (const Route& route : port.address.routes_from(interfaces)) {
    lines.emplace_back(port.secret, route);
  }
  if (lines.empty()) {
    fail(MPI_ERR_PORT,
         "the port is on another host and has no network address; its server needs an interface "
         "that is up, and TERN_NETMOD other than none");
  }
  return lines;
}

[[noreturn]] void fail_to_reach(const std::vector<Line>& lines) {
  std::string reports;
  for (const Line& line : lines) reports += (reports.empty() ? "" : "; ") + line.report();
  if (std::any_of(lines.begin(), lines.end(), [](const Line& line) { return line.refused(); })) {
    fail(MPI_ERR_PORT, "the port is closed, its server has ended, or its name is mistyped ({})",
         reports);
  }
  fail(MPI_ERR_PORT, "cannot reach the port ({}); check firewalls and the server's TERN_INTERFACES",
       reports);
}

std::optional<Line> first_proven(const PortName& port, Nanoseconds deadline) {
  std::vector<Line> lines = lines_to(port);
  Nanoseconds reach_by = deadline_after(settings().peer_timeout);
  while (true) {
    for (Line& line : lines) {
      if (line.advance(reach_by)) return std::move(line);
      if (line.refused()) reach_by = std::min(reach_by, now() + kGraceAfterRefusal);
    }
    std::vector<pollfd> watched;
    Nanoseconds due = deadline;
    for (const Line& line : lines) {
      if (!line.dead()) watched.push_back(line.awaited());
      due = std::min(due, line.due(reach_by));
    }
    if (watched.empty()) fail_to_reach(lines);
    if (now() >= deadline) return std::nullopt;
    wait_for_any(watched, due);
  }
}

}  // namespace

std::optional<std::string> dial(const PortName& port, std::string_view own, Nanoseconds deadline) {
  while (std::optional<Line> line = first_proven(port, deadline)) {
    if (std::optional<std::string> theirs = line->trade(own, deadline)) return theirs;
    if (now() >= deadline) break;
  }
  return std::nullopt;
}

}  // namespace tern::mpi
