// A libfabric connection's envelopes and lifeline, from a proven peer that says anything, while the
// fabric refuses and fails at will. This file stands in for fabric.cpp and for the lifeline.
// Sources: netmod/ofi/connection.cpp netmod/ofi/connection_data.cpp netmod/ofi/fabrics.cpp
// Sources: netmod/inbox.cpp netmod/outbox.cpp netmod/interfaces.cpp netmod/proof.cpp
// Sources: netmod/ofi/connection_wreck.cpp util/copy.cpp util/controls.cpp util/error.cpp
// Sources: netmod/ofi/connection_gpu.cpp util/parse.cpp util/secret.cpp

#include <fuzzer/FuzzedDataProvider.h>
#include <rdma/fi_errno.h>

#include <cstring>

#include "fuzz/sink.hpp"
#include "netmod/ofi/connection.hpp"
#include "netmod/tcp/tcp.hpp"
#include "util/bytes.hpp"

namespace {

using namespace tern::netmod;
using namespace tern::netmod::ofi;

struct Transfer {
  Operation* operation;
  std::span<std::byte> place;  // of a read
};

struct Lifelines final : Netmod, Endpoint {
  std::string address(Reach /*reach*/) override { return {}; }
  Endpoint* connect(ProcessName /*name*/, std::string_view /*to*/, const Secret& /*key*/) override {
    return this;
  }
  Sent send(Endpoint& /*line*/, const Header& /*header*/, std::span<const std::byte> /*payload*/,
            void* /*token*/, bool /*may_defer*/) noexcept override {
    return Sent::done;
  }
  void release(Endpoint& /*line*/) noexcept override {}
  bool poll(Endpoint* /*expected*/) noexcept override { return false; }
  [[nodiscard]] Activity activity() const noexcept override { return Activity::connected; }
  Sleep arm() noexcept override { return {-1, 0}; }
  bool close() noexcept override { return true; }
};

fi_info* fake_info() {
  static char name[] = "fuzz";
  static fi_fabric_attr fabric{};
  static fi_tx_attr transmit{};
  static fi_info info{};
  fabric.prov_name = name;
  transmit.inject_size = 64;
  info.caps = FI_RMA;
  info.fabric_attr = &fabric;
  info.tx_attr = &transmit;
  return &info;
}

struct Rig final : Sink, Peer {
  Rig(const std::uint8_t* data, std::size_t size) : input(data, size) {
    shared.lifelines = std::make_unique<Lifelines>();
  }

  Peer* attach(ProcessName /*name*/) noexcept override { return this; }
  void sent(void* token, bool /*delivered*/) noexcept override {
    if (lent.erase(token) == 0) std::abort();
  }
  void fail(Peer& /*peer*/, std::string_view /*reason*/) noexcept override {
    if (std::exchange(failed, true)) std::abort();
    placed = std::vector<std::byte>();
  }

  // Mostly small, which is where counts and lengths make sense.
  std::uint32_t number() {
    const auto small = input.ConsumeIntegral<std::uint8_t>();
    return small != 0xef ? small % 8 : input.ConsumeIntegral<std::uint32_t>();
  }
  ssize_t result() {
    const auto choice = input.ConsumeIntegral<std::uint8_t>();
    return choice == 0xef ? -FI_EIO : choice % 8 == 7 ? -FI_EAGAIN : 0;
  }

  // Most fields are left right, so that a round gets somewhere before one of them ends it.
  bool wrong() { return input.ConsumeIntegral<std::uint8_t>() % 64 == 63; }
  std::uint32_t spoiled(std::uint32_t value) { return wrong() ? value + number() - 3 : value; }

  std::uint32_t confirmation() { return kFirstNumber + number() % (posted + 1); }

  void hear(bool opening) {
    const std::uint32_t word = opening ? 0 : 1 + number() % 5 / 2;  // ask, tell or bye
    const Header header{{spoiled(word), spoiled(word == 2 ? confirmation() : next),
                         input.ConsumeIntegral<std::uint8_t>(), 0}};
    const std::string payload =
        wrong() ? input.ConsumeRandomLengthString(100) : std::string(opening ? 80 : 0, 'x');
    connection.hear(header, std::as_bytes(std::span(payload)));
  }

  void arrive() {
    if (shared.by_ticket.empty()) return;
    const std::uint32_t kind = number() % 3;
    const std::uint32_t length = number() + kind;
    tern::ByteWriter message;
    message.put(Envelope{shared.by_ticket.begin()->first, spoiled(kind == 2 ? 0 : next++),
                         spoiled(confirmation()), Envelope::Kind{spoiled(kind)}});
    message.put(std::array{spoiled(length), number(), 0U, 0U, 0U});  // a frame
    if (kind == 1) message.put(RemoteRegion{0, 0, spoiled(length)});
    std::string text = message.bytes() + std::string(kind == 0 ? length % 8 : 0, 'x');
    if (wrong()) text = text.substr(0, number() * 8) + input.ConsumeRandomLengthString(100);
    const auto bytes = std::as_bytes(std::span(text));
    shared.arrived(std::vector(bytes.begin(), bytes.end()));
  }

  void send() {
    std::vector<std::byte> payload(1 + (input.ConsumeIntegral<std::uint8_t>() << number() % 9));
    void* const token = payload.data();
    if (connection.send({}, payload, token, false) == Sent::pending)
      lent[token] = std::move(payload);
  }

  void finish_transfer() {
    if (transfers.empty()) return;
    const auto chosen = transfers.begin() + static_cast<long>(number() % transfers.size());
    const auto [operation, place] = *chosen;
    transfers.erase(chosen);
    // Whether or not its round has failed.
    std::fill(place.begin(), place.end(), std::byte{1});
    operation->finished = operation->in_wreck;
    if (operation->connection == nullptr) return;
    delivered.assign(operation->borrowed.begin(), operation->borrowed.end());
    shared.finished(*operation, result() == -FI_EIO ? FI_EIO : 0);
  }

  void run() {
    connection.hold("address", {});
    while (input.remaining_bytes() != 0 && connection.begin_round()) {
      if (!wrong()) hear(true);
      for (int step = 0;
           input.remaining_bytes() != 0 && (step = input.ConsumeIntegralInRange(1, 15)) != 15;) {
        if (step == 1 || step == 2) hear(false);
        if (step >= 3 && step < 8) arrive();
        if (step == 8) send();
        if (step == 9 || step == 10) finish_transfer();
        if (step == 11) connection.watch();
        if (step == 12) connection.settled();
        if (step == 13) connection.release();
        shared.lifelines_due = false;
        if (step % 2 == 0) connection.advance();
        shared.salvage(step == 14 ? tern::kNever : 0);
        shared.receipts.hand_back(*this);
      }
      if (input.ConsumeBool()) connection.lose_lifeline("it died");
      connection.end_round();
      if (shared.wrecks.empty()) placed.clear();
      next = kFirstNumber;
      posted = 0;
    }
    if (connection.begin_round()) connection.end_round();  // for what waited for another round
    shared.salvage(tern::kNever);
    shared.receipts.hand_back(*this);
    if (!lent.empty() || shared.backlogged + shared.opening + shared.by_ticket.size() != 0) {
      std::abort();
    }
  }

  FuzzedDataProvider input;
  std::vector<Transfer> transfers;
  Shared shared{*this, std::vector<Choice>(1)};
  Connection connection{shared, {0, 1}};
  std::map<void*, std::vector<std::byte>> lent;
  std::uint32_t next = kFirstNumber;  // the number of the peer's next message
  std::uint32_t posted = 0;           // no more than the connection has sent
  bool failed = false;
};

Rig* rig = nullptr;
bool pushing = false;

ssize_t post(const Transfer& transfer) {
  const ssize_t result = rig->result();
  if (result != 0) return result;
  rig->transfers.push_back(transfer);
  rig->posted += transfer.operation->kind == Operation::Kind::send ? 1 : 0;
  return result;
}

}  // namespace

void fi_freeinfo(fi_info* /*info*/) {}
const char* fi_strerror(int /*error*/) { return "an error"; }
std::optional<IpAddress> tcp::own_end(const Endpoint& /*line*/) noexcept { return std::nullopt; }
bool tcp::peer_hung_up(const Endpoint& /*line*/) noexcept { return rig->input.ConsumeBool(); }

Fabric::Fabric(const Choice& /*choice*/)
    : info_(fake_info()),
      gather_limit_(1024),
      message_limit_(4096),
      most_unconfirmed_(4),
      pushes_(pushing),
      over_sockets_(false),
      key_source_{} {}
Fabric::~Fabric() {
  for (const Operation& operation : operations_) {
    std::erase_if(rig->transfers,
                  [&](const Transfer& each) { return each.operation == &operation; });
  }
}

std::optional<fi_addr_t> Fabric::add_address(std::span<const std::byte> /*name*/) noexcept {
  return rig->result() == -FI_EIO ? std::nullopt : std::optional<fi_addr_t>(0);
}
void Fabric::remove_address(fi_addr_t /*address*/) noexcept {}

Operation& Fabric::new_operation(Operation::Kind kind) {
  Operation& operation = operations_.emplace_back();
  operation.kind = kind;
  operation.buffer = std::make_unique<std::byte[]>(gather_limit_);
  return operation;
}
void Fabric::recycle(Operation& operation) noexcept {
  if (!operation.buffer) std::abort();
  operation.buffer.reset();
  operation.region.reset();
}

std::size_t Fabric::lead_before_remote_region(const std::byte* /*first*/,
                                              std::size_t /*carried*/) const noexcept {
  return rig->number() % 2048;
}
std::optional<RemoteRegion> Fabric::expose(Operation& operation,
                                           std::span<const std::byte> bytes) noexcept {
  static fi_ops calls{};
  static fid_mr region{{FI_CLASS_MR, nullptr, &calls}, nullptr, 0};
  calls.close = [](fid* /*region*/) { return 0; };
  if (rig->result() != 0) return std::nullopt;
  if (!pushes_) operation.region.reset(&region);
  return RemoteRegion{0, 0, bytes.size()};
}

bool Fabric::register_whole(Operation& /*operation*/, const FabricNetmod::Memory& /*memory*/,
                            std::uint64_t /*access*/) noexcept {
  return rig->result() == 0;
}
RemoteRegion Fabric::remote_region_on(const Operation& /*operation*/,
                                      std::span<const std::byte> bytes) const noexcept {
  return {0, 0, bytes.size()};
}

ssize_t Fabric::inject(fi_addr_t /*to*/, std::span<const std::byte> /*message*/) noexcept {
  return rig->result();
}
ssize_t Fabric::send(fi_addr_t /*to*/, Operation& operation) noexcept {
  const bool push = operation.kind == Operation::Kind::push;
  if (!push && operation.length + operation.borrowed.size() > message_limit_) std::abort();
  return post({&operation, {}});
}
ssize_t Fabric::read(fi_addr_t /*from*/, Operation& operation, const RemoteRegion& remote_region,
                     void* place) noexcept {
  return post({&operation, {static_cast<std::byte*>(place), remote_region.length}});
}
void Fabric::cancel(Operation& /*read*/) noexcept {}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pushing = size % 2 != 0;
  Rig made(data, size);
  rig = &made;
  made.run();
  return 0;
}
