// All that passes between this process and one other: at most one connection at a time.
//
// A connection ends when each side has said goodbye, and the next is accepted only after that, so
// order holds across connections. An endpoint calls the host only from ready(), receive() and
// tick(), and is destroyed only by the netmod, at the end of a poll.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "netmod/burst.hpp"
#include "netmod/inbox.hpp"
#include "netmod/outbox.hpp"
#include "netmod/tcp/dialer.hpp"
#include "util/list.hpp"

namespace tern::netmod::tcp {

class TcpEndpoint;
struct Deferred;
struct Disused;

// What the endpoints of a netmod have in common.
struct Exchange {
  // Small enough that little of a large payload passes through it.
  static constexpr std::size_t kScratchBytes = std::size_t{16} * 1024;

  Exchange(Host& owner, const Introduction& introduction) : host(owner), self(introduction) {}

  Host& host;
  Introduction self;
  Poller poller;
  Receipts receipts;
  List<TcpEndpoint, Deferred> deferred;  // have output to write by the end of the next poll
  List<TcpEndpoint, Disused> disused;    // may be ready to destroy
  std::size_t connected = 0;             // endpoints that have a connection or a dialer
  std::size_t backlogged = 0;            // endpoints that have output
  std::uint64_t polls = 1;
  std::size_t sent_since_poll = 0;  // bytes that went at once
  bool closing = false;
  std::unique_ptr<std::byte[]> scratch = std::make_unique_for_overwrite<std::byte[]>(kScratchBytes);
};

class TcpEndpoint final : public Endpoint, public Link<Deferred>, public Link<Disused>, Watcher {
 public:
  TcpEndpoint(Exchange& exchange, ProcessName name) : exchange_(exchange), name_(name) {}

  [[nodiscard]] ProcessName name() const noexcept { return name_; }
  [[nodiscard]] bool active() const noexcept { return connection_ || dialer_; }
  [[nodiscard]] bool needed() const noexcept { return held_ || active(); }
  [[nodiscard]] int socket() const noexcept { return connection_ ? connection_->socket.get() : -1; }
  [[nodiscard]] bool peer_hung_up() const noexcept { return peer_hung_up_; }
  // Whether receive() alone would do all that there is to do.
  [[nodiscard]] bool only_listening() const noexcept { return connection_ && writable_; }

  void hold(std::vector<Route> routes, const Secret& secret);
  void release() noexcept;
  void close() noexcept;
  void admit(Proven& caller) noexcept;

  Sent send(const Header& header, std::span<const std::byte> payload, void* token,
            bool may_defer) noexcept;
  void flush() noexcept;
  bool receive() noexcept;
  void tick(Nanoseconds time) noexcept;

 private:
  enum class Fate { living, departed, failed };

  struct Connection {
    Connection(Proven proven, Host& host, Peer& attached)
        : socket(std::move(proven.socket)),
          host_name(proven.peer.host),
          peer(attached),
          inbox(host, attached) {}

    Socket socket;
    HostLabel host_name;
    Peer& peer;
    Inbox inbox;
    Pulse pulse;
    Nanoseconds next_pulse = 0;
    bool leaving = false;  // says goodbye once the outbox is empty
    Goodbye said = Goodbye::none;
    std::size_t goodbye_left = 0;  // bytes of it that are not yet written
    int write_error = 0;
  };

  void ready(int descriptor, bool readable) noexcept override;
  void dial();
  void follow_dialer() noexcept;
  void drop_dialer() noexcept;
  void open(Proven proven, Peer& peer) noexcept;

  std::size_t write_packet(const Frame& frame, std::span<const std::byte> payload) noexcept;
  std::size_t write(std::span<iovec> entries) noexcept;
  std::size_t wrote(ssize_t count, std::size_t wanted) noexcept;
  void say_goodbye() noexcept;

  void leave() noexcept;
  void finish_if_done() noexcept;
  void end_of_stream(int error) noexcept;
  void hang_up(Fate fate) noexcept;
  void fail(const std::string& cause) noexcept;
  void settle(Fate fate) noexcept;

  Exchange& exchange_;
  ProcessName name_;
  std::optional<Connection> connection_;
  bool writable_ = false;  // the connection takes packets, and had room when last tried
  bool held_ = false;
  bool peer_hung_up_ = false;  // with no goodbye
  Fate fate_ = Fate::living;
  Burst burst_;
  Outbox outbox_;
  std::unique_ptr<Dialer> dialer_;
  std::vector<Route> routes_;
  Secret secret_{};
};

}  // namespace tern::netmod::tcp
