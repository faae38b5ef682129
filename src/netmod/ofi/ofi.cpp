// The libfabric netmod, a plug-in so that only a job that uses it loads libfabric.

#include <sys/epoll.h>

#include <algorithm>

#include "netmod/fabric_netmod.hpp"
#include "netmod/ofi/connection.hpp"
#include "netmod/ofi/leftovers.hpp"
#include "netmod/tcp/sockets.hpp"
#include "netmod/tcp/tcp.hpp"
#include "util/bytes.hpp"
#include "util/descriptor.hpp"
#include "util/forks.hpp"

namespace tern::netmod::ofi {
namespace {

// Lifelines carry no packets, so a busy process looks at them only this often.
constexpr Nanoseconds kLifelinePeriod = 50 * kMicrosecond;

// Two processes can talk only if these are equal, so both come to the same answer. An address
// begins with one, and fabric_dialect() counts on that.
struct Dialect {
  std::uint64_t fingerprint;
  std::uint64_t network;  // 0 if the endpoint reaches other hosts
};

// To the lifelines' netmod it is the host.
class Ofi final : public FabricNetmod, Host {
 public:
  Ofi(Host& host, const Options& options, std::vector<Choice> choices)
      : FabricNetmod(choices.front().info->fabric_attr->prov_name),
        network_(choices.front().this_host_only ? network_identity() : 0),
        shared_(host, std::move(choices)),
        watch_period_(tcp::Pulse::period(options.peer_timeout)),
        watching_(options.peer_timeout != kNever),
        epoll_(epoll_create1(EPOLL_CLOEXEC)) {
    ByteWriter writer;
    writer.put(Dialect{shared_.fabrics.first().fingerprint(), network_});
    dialect_ = writer.bytes();
    shared_.lifelines = tcp::create(*this, options);
    if (!control(EPOLL_CTL_ADD, shared_.lifelines->arm().descriptor)) {
      fail_system("make an epoll set");
    }
  }

  std::string address(Reach reach) override { return dialect_ + shared_.lifelines->address(reach); }

  Endpoint* connect(ProcessName name, std::string_view address, const Secret& secret) override {
    if (!address.starts_with(dialect_) && !(address.empty() && connections_.contains(name))) {
      return nullptr;
    }
    Connection& connection = connection_with(name);
    address.remove_prefix(std::min(address.size(), dialect_.size()));
    return connection.hold(address, secret) ? &connection : nullptr;
  }

  Sent send(Endpoint& endpoint, const Header& header, std::span<const std::byte> payload,
            void* token, bool may_defer) noexcept override {
    worked_ = true;
    return static_cast<Connection&>(endpoint).send(header, payload, token, may_defer);
  }

  void release(Endpoint& endpoint) noexcept override {
    static_cast<Connection&>(endpoint).release();
  }

  [[nodiscard]] bool reaches_gpus() const noexcept override { return shared_.reaches_gpus; }
  std::optional<Region> expose(Endpoint& endpoint, const Memory& memory,
                               void* token) noexcept override {
    return static_cast<Connection&>(endpoint).expose(memory, token);
  }
  void withdraw(Endpoint& endpoint, void* token) noexcept override {
    static_cast<Connection&>(endpoint).withdraw(token);
  }
  bool read(Endpoint& endpoint, const Region& from, const Memory& to,
            void* token) noexcept override {
    worked_ = true;
    return static_cast<Connection&>(endpoint).fetch(from, to, token);
  }

  bool poll(Endpoint* /*expected*/) noexcept override {
    while (!armed_.empty()) {
      control(EPOLL_CTL_DEL, armed_.back());
      armed_.pop_back();
    }
    ++shared_.polls;
    advance_connections();
    // A peer says open before it uses the fabric, and is best heard in that order.
    shared_.lifelines_due |= shared_.opening != 0;
    bool happened = shared_.opening != 0 && poll_lifelines();
    for (Fabric* fabric : shared_.fabrics.in_use()) happened |= fabric->progress(shared_);
    if (!happened || shared_.lifelines_due || shared_.polls % 64 == 1) happened |= poll_lifelines();
    advance_connections();
    if (shared_.new_connections) [[unlikely]] {
      mark_new_sockets();
    }
    while (shared_.receipts.hand_back(shared_.host)) happened = true;
    ++shared_.polls;
    worked_ |= happened;
    return happened;
  }

  [[nodiscard]] Activity activity() const noexcept override {
    const bool restless = !shared_.restless.empty() && !shared_.by_ticket.empty();
    if (shared_.backlogged != 0 || !shared_.receipts.empty() || restless) return Activity::sending;
    return shared_.wrecks.empty() ? shared_.lifelines->activity() : Activity::connected;
  }

  Sleep arm() noexcept override {
    const bool due = shared_.lifelines_due;
    next_lifeline_poll_ = 0;
    const int lifeline_timeout = shared_.lifelines->arm().timeout_ms;
    if (due || !shared_.receipts.empty()) return {epoll_.get(), 0};
    if (shared_.by_ticket.empty() && shared_.restless.empty() && shared_.wrecks.empty()) {
      return {epoll_.get(), lifeline_timeout};
    }
    for (Fabric* fabric : shared_.fabrics.in_use()) watch(*fabric);
    for (Fabric* fabric : shared_.fabrics.in_use()) {
      if (!fabric->may_sleep()) return {epoll_.get(), 0};
    }
    const bool all_watched = armed_.size() == shared_.fabrics.in_use().size();
    // Providers also have timers, and queues that fill, of which a wait object says nothing.
    const Nanoseconds time = now();
    if (std::exchange(worked_, false)) last_work_ = time;
    const Nanoseconds longest =
        all_watched && shared_.restless.empty() ? watch_period_ / 12 : 2 * kMillisecond;
    const auto nap =
        static_cast<int>(std::clamp((time - last_work_) / 4, kMillisecond, longest) / kMillisecond);
    return {epoll_.get(), lifeline_timeout < 0 ? nap : std::min(nap, lifeline_timeout)};
  }

  bool close() noexcept override {
    if (!shared_.closed) {
      bool settled = true;
      for (auto& [name, connection] : connections_) settled &= connection.settled();
      if (!settled) return false;
      shared_.closed = true;
    }
    return shared_.lifelines->close() && shared_.wrecks.empty() && shared_.receipts.empty();
  }

 private:
  [[nodiscard]] ProcessName name() const noexcept override { return shared_.host.name(); }
  [[nodiscard]] const Secret& secret() const noexcept override { return shared_.host.secret(); }
  [[nodiscard]] std::string setting(std::string_view name) const override {
    return shared_.host.setting(name);
  }
  Peer* attach(ProcessName name) noexcept override {
    tcp::raise_descriptor_limit();  // a provider that runs out just stalls
    Connection& connection = connection_with(name);
    return connection.begin_round() ? &connection : nullptr;
  }
  void detach(Peer& peer) noexcept override { static_cast<Connection&>(peer).end_round(); }
  std::byte* place(Peer& /*peer*/, const Header& /*header*/,
                   std::size_t /*length*/) noexcept override {
    return nullptr;
  }
  void deliver(Peer& peer, const Header& header,
               std::span<const std::byte> payload) noexcept override {
    static_cast<Connection&>(peer).hear(header, payload);
  }
  void sent(void* /*token*/, bool /*delivered*/) noexcept override {}
  void fail(Peer& peer, std::string_view reason) noexcept override {
    static_cast<Connection&>(peer).lose_lifeline(reason);
  }

  Connection& connection_with(ProcessName name) {
    return connections_.try_emplace(name, shared_, name).first->second;
  }

  // Only for a sleep, since a watcher adds to the cost of every message that arrives.
  void watch(const Fabric& fabric) noexcept {
    const int descriptor = fabric.wait_descriptor();
    const bool sticks = fabric.wait_descriptor_sticks();
    if (!control(EPOLL_CTL_ADD, descriptor, sticks ? EPOLLIN | EPOLLET : EPOLLIN)) return;
    armed_.push_back(descriptor);
    epoll_event stale[2];  // its first edge, and perhaps the lifelines, which stay ready
    if (sticks) epoll_wait(epoll_.get(), stale, std::size(stale), 0);
  }

  bool control(int operation, int descriptor, std::uint32_t events = EPOLLIN) noexcept {
    epoll_event event{events, {}};
    return descriptor >= 0 && epoll_ctl(epoll_.get(), operation, descriptor, &event) == 0;
  }

  bool poll_lifelines() noexcept {
    const Nanoseconds time = now();
    if (!std::exchange(shared_.lifelines_due, false) && time < next_lifeline_poll_) return false;
    bool happened = shared_.lifelines->poll(nullptr);
    happened |= shared_.salvage(time);
    next_lifeline_poll_ = happened ? 0 : time + kLifelinePeriod;
    if (watching_ && time >= next_watch_) {
      next_watch_ = time + watch_period_;
      for (auto& [name, connection] : connections_) connection.watch();
    }
    return happened;
  }

  // A long look is made seldom, so that meeting many peers takes no quadratic time.
  void mark_new_sockets() noexcept {
    const Nanoseconds start = now();
    if (start < next_marking_) return;
    shared_.new_connections = false;
    const Nanoseconds used = now(CLOCK_THREAD_CPUTIME_ID);
    close_claimed_on_exec();
    next_marking_ = start + 10 * (now(CLOCK_THREAD_CPUTIME_ID) - used - kMillisecond);
  }

  void advance_connections() noexcept {
    if (shared_.restless.empty()) return;
    List<Connection> turn;  // a connection that stirs again waits for the next turn
    while (!shared_.restless.empty()) turn.push_back(shared_.restless.pop_front());
    while (!turn.empty()) {
      Connection& connection = turn.pop_front();
      connection.advance();
      if (!connection.needed() && !connection.linked()) connections_.erase(connection.name());
    }
  }

  std::uint64_t network_;
  Shared shared_;
  std::map<ProcessName, Connection> connections_;
  std::string dialect_;
  Nanoseconds watch_period_;
  bool watching_;
  Nanoseconds next_watch_ = 0;
  Nanoseconds next_lifeline_poll_ = 0;
  Nanoseconds next_marking_ = 0;
  Nanoseconds last_work_ = 0;
  bool worked_ = false;     // since the last sleep
  Descriptor epoll_;        // the lifelines, and during a sleep those below
  std::vector<int> armed_;  // the fabrics' wait descriptors
};

std::unique_ptr<Netmod> create(Host& host, const Options& options) {
  keep_sockets_from_forks();
  return std::make_unique<Ofi>(host, options, choose_provider(options));
}

}  // namespace
}  // namespace tern::netmod::ofi

const tern::netmod::Plugin tern_netmod{tern::netmod::kInterfaceVersion, tern::netmod::ofi::create,
                                       tern::netmod::ofi::describe_providers};
