#include "netmod/tcp/tcp.hpp"

#include <map>

#include "netmod/tcp/endpoint.hpp"
#include "netmod/tcp/listener.hpp"
#include "util/error.hpp"

namespace tern::netmod::tcp {
namespace {

// While a packet is expected from one peer, this many polls in a row look only there.
constexpr int kNarrowLooks = 15;

class Tcp final : public Netmod, Listener::Owner {
 public:
  Tcp(Host& host, Options options)
      : options_(std::move(options)),
        exchange_(host, {host.name(), 0, options_.peer_timeout, HostLabel::own()}),
        listener_(exchange_.poller, *this, exchange_.self, host.secret()) {
    address_.network = network_identity();
  }

  std::string address(Reach reach) override {
    if (reach == Reach::anywhere && address_.port == 0) widen();
    if (address_.port == 0 && address_.loopback_port == 0) {
      if (!loopback_is_up()) fail(MPI_ERR_OTHER, "the loopback interface is down");
      address_.loopback_port = listener_.listen_on_loopback();
    }
    return address_.encode();
  }

  Endpoint* connect(ProcessName name, std::string_view blob, const Secret& secret) override {
    std::vector<Route> routes = routes_to(blob);
    const auto found = endpoints_.find(name);
    if (routes.empty() && (found == endpoints_.end() || !found->second.needed())) return nullptr;
    TcpEndpoint& endpoint = endpoint_to(name);
    endpoint.hold(std::move(routes), secret);
    return &endpoint;
  }

  Sent send(Endpoint& endpoint, const Header& header, std::span<const std::byte> payload,
            void* token, bool may_defer) noexcept override {
    return static_cast<TcpEndpoint&>(endpoint).send(header, payload, token, may_defer);
  }

  void release(Endpoint& endpoint) noexcept override {
    static_cast<TcpEndpoint&>(endpoint).release();
  }

  bool poll(Endpoint* expected) noexcept override {
    bool happened = flush_deferred();
    auto* endpoint = static_cast<TcpEndpoint*>(expected);
    if (endpoint != nullptr && endpoint->only_listening() && narrow_looks_left_ > 0) {
      --narrow_looks_left_;
      happened |= endpoint->receive();
    } else {
      narrow_looks_left_ = kNarrowLooks;
      happened |= exchange_.poller.dispatch();
      happened |= run_timers();
    }
    happened |= exchange_.receipts.hand_back(exchange_.host);
    flush_deferred();
    ++exchange_.polls;
    exchange_.sent_since_poll = 0;
    if (!exchange_.disused.empty()) destroy_disused();
    return happened;
  }

  [[nodiscard]] Activity activity() const noexcept override {
    if (exchange_.backlogged != 0 || !exchange_.receipts.empty()) return Activity::sending;
    return exchange_.connected != 0 || listener_.has_callers() ? Activity::connected
                                                               : Activity::idle;
  }

  Sleep arm() noexcept override {
    narrow_looks_left_ = 0;  // any socket may end the sleep
    const int descriptor = exchange_.poller.descriptor();
    if (!exchange_.deferred.empty() || !exchange_.receipts.empty()) return {descriptor, 0};
    if (!exchange_.poller.arm()) exchange_.poller.wake_by(now() + kMillisecond);
    if (exchange_.poller.alarm() == kNever) return {descriptor, -1};
    const Nanoseconds wait = std::max<Nanoseconds>(exchange_.poller.alarm() - now(), 0);
    return {descriptor, static_cast<int>((wait + kMillisecond - 1) / kMillisecond)};
  }

  bool close() noexcept override {
    if (!std::exchange(exchange_.closing, true)) {
      for (auto& [name, endpoint] : endpoints_) endpoint.close();
    }
    return exchange_.connected == 0 && exchange_.receipts.empty();
  }

 private:
  void admit(Proven& caller) noexcept override { endpoint_to(caller.peer.name).admit(caller); }

  TcpEndpoint& endpoint_to(ProcessName name) {
    return endpoints_.try_emplace(name, exchange_, name).first->second;
  }

  const std::vector<Interface>& interfaces() {
    if (interfaces_.empty()) interfaces_ = find_interfaces(options_);
    return interfaces_;
  }

  void widen() {
    Address wide = address_;
    wide.offer(interfaces());
    const bool wants_loopback = wide.loopback_port == 0 && loopback_is_up();
    std::vector<IpAddress> only;
    if (!options_.interfaces.empty()) {
      if (wide.ips.empty()) return reject_interfaces_setting();
      only = wide.ips;
      if (wants_loopback) only.push_back(IpAddress::loopback());
    }
    wide.port = listener_.listen_widely(only, options_);
    if (wants_loopback) wide.loopback_port = wide.port;
    address_ = std::move(wide);
  }

  // Naming only the loopback interface is a way to keep other hosts out.
  void reject_interfaces_setting() {
    std::string found;
    for (const Interface& interface : interfaces()) {
      if (interface.subnet.address.is_loopback() && chooses(options_, interface)) return;
      found += fmt::format("{}{} ({})", found.empty() ? "" : ", ", interface.name,
                           interface.subnet.address.text());
    }
    fail(MPI_ERR_OTHER, "TERN_INTERFACES leaves no usable interface on host {}, which has {}",
         exchange_.self.host.text(), found);
  }

  std::vector<Route> routes_to(std::string_view blob) {
    const std::optional<Address> address = Address::decode(blob);
    if (!address) return {};
    if (address->network != address_.network) return address->routes_from(interfaces());
    if (address->loopback_port == 0) return {};
    return {{IpAddress::loopback(), address->loopback_port}};
  }

  bool flush_deferred() noexcept {
    const bool any = !exchange_.deferred.empty();
    while (!exchange_.deferred.empty()) exchange_.deferred.pop_front().flush();
    return any;
  }

  // Says whether a connection began or ended.
  bool run_timers() noexcept {
    if (exchange_.poller.alarm() == kNever) return false;
    const Nanoseconds time = now();
    if (time < exchange_.poller.alarm()) return false;
    exchange_.poller.clear_alarm();
    const std::size_t before = exchange_.connected;
    listener_.tick(time);
    for (auto& [name, endpoint] : endpoints_) endpoint.tick(time);
    return exchange_.connected != before;
  }

  void destroy_disused() noexcept {
    while (!exchange_.disused.empty()) {
      const TcpEndpoint& endpoint = exchange_.disused.pop_front();
      if (!endpoint.needed()) endpoints_.erase(endpoint.name());
    }
  }

  Options options_;
  Exchange exchange_;
  Listener listener_;
  std::map<ProcessName, TcpEndpoint> endpoints_;
  Address address_;
  std::vector<Interface> interfaces_;  // found at first need
  int narrow_looks_left_ = 0;
};

}  // namespace

std::unique_ptr<Netmod> create(Host& host, const Options& options) {
  return std::make_unique<Tcp>(host, options);
}

std::optional<IpAddress> own_end(const Endpoint& endpoint) noexcept {
  return ip_of(static_cast<const TcpEndpoint&>(endpoint).socket());
}

bool peer_hung_up(const Endpoint& endpoint) noexcept {
  return static_cast<const TcpEndpoint&>(endpoint).peer_hung_up();
}

std::string describe(const Options& options) {
  const std::vector<Interface> interfaces = find_interfaces(options);
  Address address;
  address.offer(interfaces);
  std::string text;
  for (const Interface& interface : interfaces) {
    std::string reason = interface.passed_over;
    const IpAddress& ip = interface.subnet.address;
    if (reason.empty() && std::count(address.ips.begin(), address.ips.end(), ip) == 0) {
      reason = "there are too many addresses; choose with TERN_INTERFACES";
    }
    text +=
        fmt::format("interface {} {}/{}: {}{}\n", interface.name, ip.text(), interface.subnet.bits,
                    reason.empty() ? "offered to other hosts" : "not offered: ", reason);
  }
  return text;
}

}  // namespace tern::netmod::tcp
