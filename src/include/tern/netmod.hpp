// The interface between Tern and a netmod, which moves packets and knows nothing of MPI.
//
// Delivery to each peer is reliable and in order. Tern makes one call at a time. A netmod calls
// its Host's delivery functions only from poll(), and Tern may call send() from inside them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tern::netmod {

constexpr int kInterfaceVersion = 1;

// A payload that is not placed is never longer than this, so a netmod can buffer it.
constexpr std::size_t kMaxBufferedPayload = std::size_t{256} * 1024;
// No payload is longer than this.
constexpr std::size_t kMaxPayload = std::size_t{1} << 30;

using Secret = std::array<std::uint8_t, 16>;

struct ProcessName {
  std::uint64_t job;
  std::uint64_t rank;
  auto operator<=>(const ProcessName&) const = default;
};

// Opaque to the netmod.
struct Header {
  std::uint32_t words[4];
};

// Tern's record of another process; opaque to the netmod.
struct Peer {};

// A netmod's record of another process; opaque to Tern.
struct Endpoint {};

// What a netmod may ask of Tern.
class Host {
 public:
  [[nodiscard]] virtual ProcessName name() const noexcept = 0;
  // A peer must prove that it knows this before anything it sends is believed.
  [[nodiscard]] virtual const Secret& secret() const noexcept = 0;
  // The text of a setting, by its name without TERN_; empty if there is none.
  [[nodiscard]] virtual std::string setting(std::string_view name) const = 0;

  // The record of a proven peer, valid until the matching detach(). Null refuses the name.
  virtual Peer* attach(ProcessName name) noexcept = 0;
  virtual void detach(Peer& peer) noexcept = 0;

  // Where a payload that has not yet arrived should go, or null to have the netmod buffer it.
  // Optional up to kMaxBufferedPayload; above that, null means that the peer broke the protocol.
  // The next call for this peer is deliver() with the same header, or fail().
  virtual std::byte* place(Peer& peer, const Header& header, std::size_t length) noexcept = 0;
  // A whole packet. The payload lies where place() said, or in the netmod's memory.
  virtual void deliver(Peer& peer, const Header& header,
                       std::span<const std::byte> payload) noexcept = 0;
  // A pending send's payload is no longer needed. Each token comes back exactly once; `delivered`
  // is false after fail().
  virtual void sent(void* token, bool delivered) noexcept = 0;
  // The peer is dead or unreachable, and nothing more is placed or delivered. The reason names
  // its host. A peer that released its endpoint or closed its netmod has not failed.
  virtual void fail(Peer& peer, std::string_view reason) noexcept = 0;

 protected:
  ~Host() = default;
};

enum class Sent {
  done,     // on its way with no further calls needed; the payload may be reused
  pending,  // accepted; keep the payload until sent(token)
  retry,    // not accepted; poll, then offer it again
};

enum class Reach { this_host, anywhere };

// How often a netmod needs polling. Tern asks after each call into it.
enum class Activity {
  idle,       // no connection
  connected,  // a connection, or one being made
  sending,    // has output that only polling moves
};

class Netmod {
 public:
  virtual ~Netmod() = default;

  // Starts to listen, or widens the listener, and gives the blob that peers connect with.
  // Earlier blobs stay valid. Throws std::exception with the reason if it cannot.
  virtual std::string address(Reach reach) = 0;

  // Starts a connection, unless there is one, and does not wait for it. Null means that the
  // address is malformed or of no use from here. The endpoint is valid until release(), and a
  // second call for the same name gives the same one.
  virtual Endpoint* connect(ProcessName name, std::string_view address, const Secret& secret) = 0;

  // With a null token the payload is small, and is copied if it cannot go at once; the result
  // is then never pending. `may_defer` lets the netmod hold the packet until the next poll. A
  // packet for a peer that has failed or closed its netmod is dropped.
  virtual Sent send(Endpoint& endpoint, const Header& header, std::span<const std::byte> payload,
                    void* token, bool may_defer) noexcept = 0;

  // Tern is done with the endpoint. What was sent still arrives, then the connection closes.
  // Either side may connect again at any time, and order holds across the two connections.
  virtual void release(Endpoint& endpoint) noexcept = 0;

  // Says whether anything happened. `expected`, if not null, is where a packet is awaited from:
  // the netmod may look only there, as long as it looks everywhere every few calls.
  virtual bool poll(Endpoint* expected) noexcept = 0;

  [[nodiscard]] virtual Activity activity() const noexcept = 0;

  struct Sleep {
    int descriptor;  // readable when there is work; -1 if there is none to wait on
    int timeout_ms;  // poll again after this long at most: 0 refuses to sleep, -1 is no limit
  };
  // Prepares for the process to sleep. The answer holds until the next poll().
  virtual Sleep arm() noexcept = 0;

  // Starts or continues the shutdown. True once nothing that was sent can be lost by destroying
  // the netmod; Tern polls between calls.
  virtual bool close() noexcept = 0;
};

// The settings that every netmod honours, already checked.
struct Options {
  // TERN_PEER_TIMEOUT in nanoseconds; INT64_MAX is never.
  std::int64_t peer_timeout = 30'000'000'000;
  // TERN_INTERFACES: names, name patterns or subnets to use, or to avoid. Empty means all.
  std::vector<std::string> interfaces;
  bool avoid_interfaces = false;
  // TERN_PORT_RANGE; zero means any port.
  std::uint16_t first_port = 0;
  std::uint16_t last_port = 0;
  bool several_hosts = false;
  // Nobody asked for this netmod by name, so it should start only if it beats TCP.
  bool automatic = false;
};

// What the plug-in tern-netmod-NAME.so exports, as `tern_netmod`.
struct Plugin {
  int interface_version;
  // Throws std::exception with the reason if the netmod cannot start.
  std::unique_ptr<Netmod> (*create)(Host& host, const Options& options);
  // Lines for tern-info, or null.
  std::string (*describe)(const Options& options);
};

}  // namespace tern::netmod

extern "C" [[gnu::visibility("default")]] const tern::netmod::Plugin tern_netmod;
