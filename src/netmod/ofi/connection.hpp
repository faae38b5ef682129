// All that passes between this process and one other over libfabric.
//
// Packets form a stream of bytes, which is cut into numbered messages, since completions keep no
// order. A message may end with a remote region: the place of the next bytes, which then need no
// copy.
//
// Beside the fabric runs a lifeline: a connection of the TCP netmod. It proves the secret, carries
// the fabric addresses, and tells a dead peer from one outside MPI, which no provider can. A round
// lasts as long as one such connection; its messages bear a random ticket that the receiver chose.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <unordered_map>

#include "netmod/burst.hpp"
#include "netmod/inbox.hpp"
#include "netmod/interfaces.hpp"
#include "netmod/ofi/fabrics.hpp"
#include "netmod/ofi/wreck.hpp"
#include "util/list.hpp"

namespace tern::netmod::ofi {

// Numbers wrap around. They start just short of that, so that every round and test crosses it.
constexpr std::uint32_t kFirstNumber = UINT32_MAX - 3;

constexpr bool precedes(std::uint32_t one, std::uint32_t other) noexcept {
  return static_cast<std::int32_t>(other - one) > 0;
}

struct Envelope {
  enum class Kind : std::uint64_t {
    bytes,
    bytes_and_remote_region,  // ends with a RemoteRegion
    receipt,                  // has no number
  };

  std::uint64_t ticket;
  std::uint32_t number;
  std::uint32_t consumed;  // how many of the receiver's messages the sender is done with
  Kind kind;
};

// What the connections of a netmod have in common.
struct Shared final : Fabric::Listener {
  struct Contact {
    Fabric* fabric;
    std::vector<std::byte> name;  // of the peer's endpoint
    fi_addr_t address;
  };

  Shared(Host& owner, std::vector<Choice> choices) : host(owner), fabrics(std::move(choices)) {}

  void arrived(std::span<const std::byte> message) noexcept override;
  void finished(Operation& operation, int error) noexcept override;

  // Tells the host of the wrecks that have let go of its memory, and says whether any had. Not to
  // be called from inside a fabric's progress().
  bool salvage(Nanoseconds time) noexcept;
  void close_if_unused(Fabric& fabric) noexcept;
  // One whose failure the host has yet to hear of.
  Wreck* untold_wreck(ProcessName name) noexcept;

  Host& host;
  std::list<Wreck> wrecks;  // outlive the endpoints that may write to them
  Fabrics fabrics;
  // These are the same for all the fabrics.
  const std::string provider{fabrics.first().provider()};
  const std::size_t gather_limit = fabrics.first().gather_limit();
  const bool reaches_gpus = fabrics.first().reaches_gpus();
  std::unique_ptr<Netmod> lifelines;
  Receipts receipts;
  std::unordered_map<std::uint64_t, Connection*> by_ticket;
  std::map<ProcessName, Contact> contacts;  // kept between rounds, as is the provider's link
  List<Connection> restless;                // want advance() in the next poll
  std::size_t backlogged = 0;               // connections that have output
  std::size_t opening = 0;                  // rounds that have said open and not yet heard it
  std::uint64_t polls = 1;
  bool lifelines_due = false;    // should be polled at once
  bool new_connections = false;  // the provider may have made some since the netmod last looked
  bool closed = false;
};

class Connection final : public Endpoint, public Peer, public Link<> {
 public:
  Connection(Shared& shared, ProcessName name) : shared_(shared), name_(name) {}

  [[nodiscard]] ProcessName name() const noexcept { return name_; }
  [[nodiscard]] bool needed() const noexcept { return held_ || line_ != nullptr || round_; }

  // From Tern.
  bool hold(std::string_view lifeline_address, const Secret& secret);
  void release() noexcept;
  Sent send(const Header& header, std::span<const std::byte> payload, void* token,
            bool may_defer) noexcept;
  std::optional<FabricNetmod::Region> expose(const FabricNetmod::Memory& memory,
                                             void* token) noexcept;
  void withdraw(void* token) noexcept;
  bool fetch(const FabricNetmod::Region& from, const FabricNetmod::Memory& to,
             void* token) noexcept;

  // From the lifeline.
  bool begin_round() noexcept;
  void end_round() noexcept;
  void hear(const Header& header, std::span<const std::byte> payload) noexcept;
  void lose_lifeline(std::string_view reason) noexcept;

  // From the fabric.
  void arrived(const Envelope& envelope, std::span<const std::byte> body) noexcept;
  void finished(Operation& operation, int error) noexcept;

  // From the netmod's poll. Does whatever has become possible.
  void advance() noexcept;
  // Called at intervals, to notice a fabric that carries nothing between two live processes.
  void watch() noexcept;
  // Whether the peer has all that was sent. If not, asks to be told.
  bool settled() noexcept;
  // Has a round that uses that fabric end in good order. Says whether it still uses it.
  bool move_off(const Fabric& fabric) noexcept;

 private:
  enum class Fate { living, departed, failed };
  enum class Word : std::uint32_t { open, ask, tell, bye, abort };

  struct Early {
    Envelope::Kind kind;
    std::vector<std::byte> body;
  };

  struct Round {
    Round(Host& host, Peer& attached) : peer(attached), inbox(host, attached) {}

    Peer& peer;
    HostLabel host_name{};
    std::uint64_t ticket = 0;
    std::uint64_t peers_ticket = 0;
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    bool said_open = false;
    bool open = false;
    bool connected = false;   // the fabric has carried something
    bool introduced = false;  // the first message has been sent or received
    bool said_bye = false;
    bool heard_bye = false;
    bool moving = false;  // to another endpoint
    bool over = false;
    bool attached = true;  // unless a wreck has taken the peer over
    std::string trouble;   // the fabric's complaint, held until the lifeline has had its say

    // Each count of messages is the number of the next.
    std::uint32_t sent = kFirstNumber;
    std::uint32_t confirmed = kFirstNumber;
    std::deque<Operation*> sends;          // oldest first; only the last may be unposted
    std::optional<RemoteRegion> unpushed;  // on the first bytes of the outbox
    std::map<void*, Operation*> exposed;   // by token

    Inbox inbox;
    std::uint32_t consumed = kFirstNumber;
    std::unordered_map<std::uint32_t, Early> early;
    Operation* read = nullptr;
    RemoteRegion remote_region{};
    bool owes_receipt = false;
    std::optional<std::uint32_t> awaited;  // the peer wants to know when `consumed` gets here

    bool asking = false;
    std::optional<std::uint32_t> asked_for;
    int strikes = 0;  // answers in a row that showed no progress
    std::uint32_t confirmed_at_strike = kFirstNumber;
    std::uint32_t peers_polls_at_strike = 0;
    std::uint64_t polls_at_strike = 0;
  };

  [[nodiscard]] bool flowing() const noexcept {
    return round_ && round_->open && !round_->over && round_->trouble.empty();
  }
  [[nodiscard]] bool filling() const noexcept {
    return round_->read != nullptr && round_->read->posted && !round_->read->finished;
  }
  [[nodiscard]] bool can_post() const noexcept;
  [[nodiscard]] Envelope envelope(Envelope::Kind kind) const noexcept {
    return {round_->peers_ticket, round_->sent, round_->consumed, kind};
  }

  bool inject(const Frame& frame, std::span<const std::byte> payload) noexcept;
  void pump() noexcept;
  void send_next() noexcept;
  Operation* new_operation(Operation::Kind kind) noexcept;
  Operation* new_gpu_operation(const FabricNetmod::Memory& memory, std::uint64_t access) noexcept;
  void fill(Operation& message) noexcept;
  void fill_push(Operation& push) noexcept;
  bool post(Operation& message) noexcept;
  bool accepted(ssize_t result) noexcept;
  void retire_sends() noexcept;
  void send_receipt() noexcept;
  void note_connected() noexcept;
  void confirm(std::uint32_t count) noexcept;
  void consume(Envelope::Kind kind, std::span<const std::byte> body) noexcept;
  void count_consumed() noexcept;
  void consume_early() noexcept;
  void post_read() noexcept;

  void say(Word word, std::uint32_t count, std::span<const std::byte> payload = {}) noexcept;
  void say_open() noexcept;
  void open(std::span<const std::byte> payload) noexcept;
  void forget_contact() noexcept;
  void judge_progress(std::uint32_t peers_polls) noexcept;
  void wind_down() noexcept;
  void complain(std::string trouble) noexcept;
  // `peer_let_go` says that the other process has died, or given up on this one.
  void fail(std::string_view reason, bool peer_let_go) noexcept;
  Wreck* abandon(Fate fate, bool peer_let_go) noexcept;
  Wreck* make_wreck(bool peer_let_go) noexcept;
  void drop_lifeline() noexcept;
  void note_backlog() noexcept;
  void stir() noexcept {
    if (!linked()) shared_.restless.push_back(*this);
  }

  Shared& shared_;
  Fabric* fabric_ = nullptr;  // from when a round says open
  ProcessName name_;
  std::optional<Round> round_;
  Outbox outbox_;
  Burst burst_;
  Endpoint* line_ = nullptr;
  std::string lifeline_address_;
  Secret secret_{};
  Fate fate_ = Fate::living;
  bool held_ = false;
  bool leaving_ = false;
  bool moved_ = false;  // and so owes the host another round
  bool backlogged_ = false;
};

}  // namespace tern::netmod::ofi
