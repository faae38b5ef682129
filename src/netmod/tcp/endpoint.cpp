// How an endpoint's connections begin and end.

#include "netmod/tcp/endpoint.hpp"

#include <cerrno>

#include "util/error.hpp"

namespace tern::netmod::tcp {
namespace {

// No event tells of an acknowledgement, so a closing connection looks this often.
constexpr Nanoseconds kLingerPeriod = 2 * kMillisecond;

// On a common beat, so that many connections wake the process no more often than one.
Nanoseconds next_beat(Nanoseconds time, Nanoseconds timeout) noexcept {
  const Nanoseconds period = Pulse::period(timeout);
  return time - time % period + period;
}

}  // namespace

void TcpEndpoint::hold(std::vector<Route> routes, const Secret& secret) {
  held_ = true;
  if (!routes.empty()) {
    routes_ = std::move(routes);
    secret_ = secret;
  }
  if (connection_ && connection_->inbox.goodbye() == Goodbye::none && !exchange_.closing) {
    connection_->leaving = false;
  }
  if (active() || fate_ == Fate::failed) return;
  fate_ = Fate::living;  // one that has departed will refuse the call
  dial();
}

void TcpEndpoint::release() noexcept {
  held_ = false;
  if (connection_) leave();
  if (dialer_ && outbox_.empty() && !dialer_->committed()) drop_dialer();
  settle(fate_);
}

void TcpEndpoint::close() noexcept {
  if (connection_) leave();
  if (!dialer_ || !outbox_.empty()) return;
  if (dialer_->committed()) {
    const Frame goodbye{static_cast<std::uint32_t>(Goodbye::for_good), {}};
    ::send(dialer_->take().socket.get(), &goodbye, goodbye.size(), MSG_NOSIGNAL);
  }
  drop_dialer();
}

void TcpEndpoint::dial() {
  dialer_ = std::make_unique<Dialer>(exchange_.poller, static_cast<Watcher&>(*this), exchange_.self,
                                     name_, secret_, routes_);
  ++exchange_.connected;
}

void TcpEndpoint::drop_dialer() noexcept {
  dialer_.reset();
  --exchange_.connected;
}

void TcpEndpoint::follow_dialer() noexcept {
  if (dialer_->state() == Dialer::State::failed) return fail(dialer_->failure());
  if (dialer_->state() != Dialer::State::connected) return;
  Peer* peer = exchange_.host.attach(name_);
  Proven proven = dialer_->take();
  drop_dialer();
  if (peer == nullptr) return settle(Fate::failed);
  open(std::move(proven), *peer);
  if (!held_) leave();
  flush();
}

// Of two simultaneous calls, one whose dialer has not yet answered simply gives way. If both have
// answered, the lower name's call wins.
void TcpEndpoint::admit(Proven& caller) noexcept {
  const bool occupied =
      connection_ || (dialer_ && dialer_->committed() && exchange_.self.name < name_);
  Peer* peer = occupied || fate_ == Fate::failed ? nullptr : exchange_.host.attach(name_);
  if (peer == nullptr) {
    say(caller.socket.get(), occupied ? Verdict::later : Verdict::refused);
    return settle(fate_);
  }
  say(caller.socket.get(), Verdict::accepted);
  const bool only_to_flush = dialer_ && !held_;
  if (dialer_) drop_dialer();
  fate_ = Fate::living;
  open(std::move(caller), *peer);
  if (only_to_flush) leave();
  flush();
}

void TcpEndpoint::open(Proven proven, Peer& peer) noexcept {
  const Nanoseconds peers_timeout = proven.peer.peer_timeout;
  Connection& connection = connection_.emplace(std::move(proven), exchange_.host, peer);
  ++exchange_.connected;
  connection.socket.hand_to(*this);
  connection.pulse.start(connection.socket.get(), exchange_.self.peer_timeout, peers_timeout);
  connection.leaving = exchange_.closing;
  connection.next_pulse = next_beat(now(), exchange_.self.peer_timeout);
  exchange_.poller.wake_by(connection.next_pulse);
}

void TcpEndpoint::ready(int descriptor, bool readable) noexcept {
  if (dialer_) {
    dialer_->ready(descriptor);
    return follow_dialer();
  }
  if (readable) receive();
  if (!writable_) flush();
}

void TcpEndpoint::tick(Nanoseconds time) noexcept {
  if (dialer_) {
    dialer_->tick(time);
    follow_dialer();
  }
  if (connection_) finish_if_done();
  if (!connection_) return;
  if (connection_->next_pulse <= time) {
    if (connection_->pulse.stopped(connection_->socket.get(), time)) {
      return fail("its host did not answer within TERN_PEER_TIMEOUT");
    }
    connection_->next_pulse = next_beat(time, exchange_.self.peer_timeout);
  }
  exchange_.poller.wake_by(connection_->next_pulse);
}

void TcpEndpoint::leave() noexcept {
  connection_->leaving = true;
  flush();
  exchange_.poller.wake_by(0);
}

void TcpEndpoint::say_goodbye() noexcept {
  Connection& connection = *connection_;
  if (connection.said == Goodbye::none) {
    connection.said = exchange_.closing ? Goodbye::for_good : Goodbye::for_now;
    connection.goodbye_left = Frame::kBareSize;
  }
  writable_ = false;
  if (connection.goodbye_left == 0) return;
  Frame frame{static_cast<std::uint32_t>(connection.said), {}};
  iovec rest{reinterpret_cast<std::byte*>(&frame) + frame.size() - connection.goodbye_left,
             connection.goodbye_left};
  connection.goodbye_left -= write({&rest, 1});
  if (connection.goodbye_left != 0) return;
  connection.socket.watch_output(false);
  exchange_.poller.wake_by(0);
}

// Once the other kernel has acknowledged everything, closing loses nothing: Linux lets a process
// read what it had received even after a reset. So a closing netmod need not wait for a reply.
void TcpEndpoint::finish_if_done() noexcept {
  const Connection& connection = *connection_;
  if (connection.said == Goodbye::none || connection.goodbye_left != 0) return;
  const bool heard = connection.inbox.goodbye() != Goodbye::none;
  if (!heard && !(exchange_.closing && outbox_.empty())) return;
  if (unacknowledged(connection.socket.get()) != 0) {
    return exchange_.poller.wake_by(now() + kLingerPeriod);
  }
  hang_up(connection.said == Goodbye::for_good ? Fate::departed : Fate::living);
}

void TcpEndpoint::end_of_stream(int error) noexcept {
  const Connection& connection = *connection_;
  const Goodbye heard = connection.inbox.goodbye();
  const Goodbye said = connection.goodbye_left == 0 ? connection.said : Goodbye::none;
  if (heard == Goodbye::for_now && said == Goodbye::for_now) return hang_up(Fate::living);
  if (heard != Goodbye::none || said == Goodbye::for_good) return hang_up(Fate::departed);
  peer_hung_up_ = error == 0 || error == ECONNRESET || error == EPIPE;
  fail(peer_hung_up_ ? "its connection ended without a goodbye, so it has probably died"
                     : describe_ending(error));
}

void TcpEndpoint::hang_up(Fate fate) noexcept {
  Peer& peer = connection_->peer;
  connection_.reset();
  writable_ = false;
  --exchange_.connected;
  settle(fate);
  if (!outbox_.empty()) dial();
  exchange_.host.detach(peer);
}

void TcpEndpoint::fail(const std::string& cause) noexcept {
  Host& host = exchange_.host;
  Peer* peer = connection_ ? &connection_->peer : host.attach(name_);
  const std::string reason = connection_ ? fmt::format("lost the connection to host {}: {}",
                                                       connection_->host_name.text(), cause)
                                         : cause;
  if (active()) --exchange_.connected;
  connection_.reset();
  dialer_.reset();
  writable_ = false;
  settle(Fate::failed);
  if (peer == nullptr) return;
  host.fail(*peer, reason);
  host.detach(*peer);
}

void TcpEndpoint::settle(Fate fate) noexcept {
  fate_ = fate;
  if (fate != Fate::living && !outbox_.empty()) {
    outbox_.abandon(fate == Fate::departed, exchange_.receipts);
    --exchange_.backlogged;
  }
  if (!needed() && !Link<Disused>::linked()) exchange_.disused.push_back(*this);
}

}  // namespace tern::netmod::tcp
