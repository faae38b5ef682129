// An example netmod, over Unix sockets, written for clarity rather than speed. It needs only the
// installed header:
//
//   mpicxx -std=c++20 -shared -fPIC unix.cpp -o tern-netmod-unix.so
//   TERN_NETMOD_PATH=$PWD TERN_NETMOD=unix TERN_NOLOCAL=1 mpiexec -n 2 ./program
//
// Each direction has a connection of its own, so simultaneous connects need no winner. The secret
// travels as it is, which will do within one kernel but not on a network.

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <random>
#include <set>
#include <system_error>
#include <tern/netmod.hpp>
#include <utility>

namespace {

using namespace tern::netmod;

constexpr std::size_t kAddressBytes = 16;
constexpr std::size_t kPieceBytes = 32768;
constexpr int kSocketType = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC;

// A connection carries a greeting, then packets in pieces, then a goodbye. The only record that
// travels the other way is the goodbye of a netmod that closes.
struct Record {
  enum Kind : std::uint32_t { greeting, piece, goodbye } kind;
  std::uint32_t packet_length;
  Header header;
  ProcessName name;
  Secret secret;
};

struct Socket {
  explicit Socket(int descriptor) : number(descriptor) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { ::close(number); }

  bool write(const Record& record, std::span<const std::byte> bytes = {}) const {
    iovec parts[] = {{const_cast<Record*>(&record), sizeof record},
                     {const_cast<std::byte*>(bytes.data()), bytes.size()}};
    const msghdr message{nullptr, 0, parts, 2, nullptr, 0, 0};
    return sendmsg(number, &message, MSG_NOSIGNAL) > 0;
  }

  // The length of the record and its bytes; 0 at the end, and negative if nothing has come.
  ssize_t read(Record& record, std::span<std::byte> bytes = {}) const {
    iovec parts[] = {{&record, sizeof record}, {bytes.data(), bytes.size()}};
    msghdr message{nullptr, 0, parts, 2, nullptr, 0, 0};
    return recvmsg(number, &message, 0);
  }

  int number;
};

struct Outgoing : Endpoint {
  struct Packet {
    Header header;
    std::vector<std::byte> payload;
    void* token;
    std::size_t written;
  };

  Socket socket{::socket(AF_UNIX, kSocketType, 0)};
  std::deque<Packet> queue;
  bool released = false;
  enum { open, unreachable, departed, failed } state = open;
};

struct Incoming {
  explicit Incoming(int descriptor) : socket(descriptor) {}

  Socket socket;
  ProcessName name{};
  Peer* peer = nullptr;  // null until it has greeted
  std::vector<std::byte> buffer;
  std::span<std::byte> payload;
  std::size_t filled = 0;
};

class Unix final : public Netmod {
 public:
  explicit Unix(Host& host) : host_(host) {
    std::random_device random;
    for (char& letter : address_) letter = static_cast<char>('a' + random() % 26);
    if (!at(address_, listener_, bind) || listen(listener_.number, SOMAXCONN) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot listen");
    }
    watch(listener_);
  }

  // A real netmod would also say which host it is on, so that connect() could decline others.
  std::string address(Reach /*reach*/) override { return address_; }

  Endpoint* connect(ProcessName name, std::string_view address, const Secret& secret) override {
    if (address.size() != kAddressBytes) return nullptr;
    const auto [entry, is_new] = outgoing_.try_emplace(name);
    Outgoing& out = entry->second;
    out.released = false;
    if (out.state == Outgoing::departed) out.state = Outgoing::unreachable;
    if (!is_new) return &out;
    watch(out.socket);
    if (!at(address, out.socket, ::connect) ||
        !out.socket.write({Record::greeting, 0, {}, host_.name(), secret})) {
      out.state = Outgoing::unreachable;
    }
    return &out;
  }

  Sent send(Endpoint& endpoint, const Header& header, std::span<const std::byte> payload,
            void* token, bool /*may_defer*/) noexcept override {
    auto& out = static_cast<Outgoing&>(endpoint);
    if (token == nullptr && out.queue.size() >= 1000) return Sent::retry;
    out.queue.push_back({header, {payload.begin(), payload.end()}, token, 0});
    return token == nullptr ? Sent::done : Sent::pending;
  }

  void release(Endpoint& endpoint) noexcept override {
    static_cast<Outgoing&>(endpoint).released = true;
  }

  bool poll(Endpoint* /*expected*/) noexcept override {
    happened_ = false;
    for (int number; (number = accept4(listener_.number, nullptr, nullptr,
                                       SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
      watch(incoming_.emplace_back(number).socket);
    }
    // A peer's newer connection waits until its older one has ended.
    std::set<ProcessName> served;
    incoming_.remove_if([&](Incoming& in) {
      if (in.peer == nullptr && !greet(in)) return true;
      if (in.peer == nullptr || served.contains(in.name)) return false;
      const bool ended = !receive(in);
      if (ended) host_.detach(*in.peer);
      if (!ended) served.insert(in.name);
      return ended;
    });
    for (auto entry = outgoing_.begin(); entry != outgoing_.end();) {
      entry = transmit(entry->first, entry->second) ? std::next(entry) : outgoing_.erase(entry);
    }
    return happened_;
  }

  [[nodiscard]] Activity activity() const noexcept override {
    for (const auto& [name, out] : outgoing_) {
      if (!out.queue.empty() || out.released || out.state == Outgoing::unreachable) {
        return Activity::sending;
      }
    }
    return incoming_.empty() && outgoing_.empty() ? Activity::idle : Activity::connected;
  }

  Sleep arm() noexcept override {
    return {epoll_.number, activity() == Activity::sending ? 1 : -1};
  }

  bool close() noexcept override {
    for (auto& [name, out] : outgoing_) out.released = true;
    if (!outgoing_.empty()) return false;
    for (const Incoming& in : incoming_) in.socket.write(kGoodbye);
    return true;
  }

 private:
  static constexpr Record kGoodbye{Record::goodbye, 0, {}, {}, {}};

  // Binds or connects to a name in the abstract namespace, which leaves no file behind.
  static bool at(std::string_view name, const Socket& socket, decltype(::connect)* call) {
    sockaddr_un address{AF_UNIX, {}};
    name.copy(address.sun_path + 1, kAddressBytes);
    return call(socket.number, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  }

  void watch(const Socket& socket, int operation = EPOLL_CTL_ADD) const {
    epoll_event event{EPOLLIN, {}};
    epoll_ctl(epoll_.number, operation, socket.number, &event);
  }

  // Each of these three says whether to keep the connection.
  bool greet(Incoming& in) {
    Record record{};
    const ssize_t length = in.socket.read(record);
    if (length < 0) return true;
    if (length != sizeof record || record.secret != host_.secret()) return false;
    in.name = record.name;
    in.peer = host_.attach(in.name);
    return in.peer != nullptr;
  }

  bool receive(Incoming& in) {
    if (failed_.contains(in.name)) return false;
    Record record{};
    for (ssize_t length; (length = in.socket.read(record, piece_)) >= 0;) {
      happened_ = true;
      if (length >= ssize_t{sizeof record} && record.kind == Record::goodbye) return false;
      if (length < ssize_t{sizeof record} || !take(in, record, length - sizeof record)) {
        fail(in.name, *in.peer);
        return false;
      }
    }
    return true;
  }

  bool transmit(ProcessName name, Outgoing& out) {
    Record reply{};
    const ssize_t length = out.state == Outgoing::open ? out.socket.read(reply) : -1;
    if (length >= 0) out.state = length > 0 ? Outgoing::departed : Outgoing::unreachable;
    if (out.state != Outgoing::open) watch(out.socket, EPOLL_CTL_DEL);
    if (out.state == Outgoing::unreachable) {
      out.state = Outgoing::failed;
      if (Peer* peer = host_.attach(name)) {
        fail(name, *peer);
        host_.detach(*peer);
      }
    }
    while (!out.queue.empty() && (out.state != Outgoing::open || write_first(out))) {
      void* token = out.queue.front().token;
      out.queue.pop_front();
      happened_ = true;
      if (token != nullptr) host_.sent(token, out.state != Outgoing::failed);
    }
    if (!out.released || !out.queue.empty()) return true;
    return out.state == Outgoing::open && !out.socket.write(kGoodbye);
  }

  bool write_first(Outgoing& out) {
    Outgoing::Packet& packet = out.queue.front();
    const auto length = static_cast<std::uint32_t>(packet.payload.size());
    do {
      const auto rest = std::span(packet.payload).subspan(packet.written);
      const auto piece = rest.first(std::min(rest.size(), kPieceBytes));
      if (!out.socket.write({Record::piece, length, packet.header, {}, {}}, piece)) return false;
      packet.written += piece.size();
      happened_ = true;
    } while (packet.written < length);
    return true;
  }

  // Every length from the peer is checked before it is used.
  bool take(Incoming& in, const Record& record, std::size_t count) {
    if (in.filled == 0) {
      const std::size_t length = record.packet_length;
      if (length > kMaxPayload) return false;
      std::byte* place = length == 0 ? nullptr : host_.place(*in.peer, record.header, length);
      if (place == nullptr && length > kMaxBufferedPayload) return false;
      if (place == nullptr) in.buffer.resize(length);
      in.payload = {place != nullptr ? place : in.buffer.data(), length};
    }
    if (count > in.payload.size() - in.filled || (count == 0 && !in.payload.empty())) return false;
    std::copy_n(piece_.data(), count, in.payload.data() + in.filled);
    in.filled += count;
    if (in.filled < in.payload.size()) return true;
    in.filled = 0;
    host_.deliver(*in.peer, record.header, in.payload);
    return true;
  }

  void fail(ProcessName name, Peer& peer) {
    happened_ = true;
    if (failed_.insert(name).second) host_.fail(peer, "its socket on this host was closed");
  }

  Host& host_;
  std::string address_ = std::string(kAddressBytes, ' ');
  Socket listener_{socket(AF_UNIX, kSocketType, 0)};
  Socket epoll_{epoll_create1(EPOLL_CLOEXEC)};
  std::map<ProcessName, Outgoing> outgoing_;
  std::list<Incoming> incoming_;  // oldest first
  std::set<ProcessName> failed_;
  std::vector<std::byte> piece_ = std::vector<std::byte>(kPieceBytes);
  bool happened_ = false;
};

std::unique_ptr<Netmod> create(Host& host, const Options& /*options*/) {
  return std::make_unique<Unix>(host);
}

}  // namespace

const Plugin tern_netmod{kInterfaceVersion, create, nullptr};
