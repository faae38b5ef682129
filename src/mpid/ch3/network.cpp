#include "mpid/ch3/network.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "mpid/ch3/drain.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/failure.hpp"
#include "mpid/ch3/inbound.hpp"
#include "mpid/ch3/outbound.hpp"
#include "netmod/loader.hpp"
#include "util/bytes.hpp"
#include "util/forks.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {
namespace {

constexpr std::string_view kAddressKey = "address";

Vc& own(netmod::Peer& peer) noexcept { return static_cast<Vc&>(peer); }

std::optional<std::string_view> address_for(std::string_view netmod, std::string_view addresses) {
  for (ByteReader reader(addresses); !reader.finished();) {
    const std::string_view name = reader.get_text();
    const std::string_view address = reader.get_text();
    if (name == netmod) return address;
  }
  return std::nullopt;
}

// An ask lasts only as long as the connection that carried it. Its sender may have exited, and
// calling it back would count it as dead. One that lives on asks again at need.
void forget_own_ask(Vc& peer) noexcept { peer.allowance.asking = Allowance::Asking::no; }
void forget_its_ask(Vc& peer) noexcept { peer.awaits_grant = false; }

}  // namespace

Network::Network(const pmi::JobFacts& job, nemesis::Doorbell& doorbell) noexcept
    : links(*this, doorbell, {job.id, static_cast<std::uint64_t>(job.rank)}, job.secret),
      job_(job) {}

void Network::start(bool publish) {
  keep_sockets_from_forks();
  const bool several_hosts = job_.host_count > 1;
  for (netmod::Loaded& loaded : netmod::load_netmods(*this, several_hosts)) {
    const auto& entry = engine().netmods.add(std::move(loaded.name), std::move(loaded.netmod));
    if (loaded.automatic) unnamed_fabric_ = &entry;
  }
  if (publish && engine().netmods.entries().empty()) {
    tern::fail(MPI_ERR_OTHER,
               "this job's ranks do not all share memory, so it needs a netmod, but TERN_NETMOD is "
               "none; unset it, or run on one host without TERN_NOLOCAL and TERN_VIRTUAL_NODES");
  }
  const std::string own_addresses =
      addresses(several_hosts ? netmod::Reach::anywhere : netmod::Reach::this_host, publish);
  if (publish) engine().launcher.publish(kAddressKey, own_addresses);
}

void Network::exchange(bool may_wait) {
  if (job_.host_count == 1) return engine().launcher.exchange();
  const auto& first = engine().netmods.entries().front();
  all_have_fabric_ = engine().launcher.exchange_and_vote(
      netmod::fabric_dialect(first.name, *first.netmod), may_wait && unnamed_fabric_ != nullptr);
}

std::string Network::addresses(netmod::Reach reach, bool required) {
  ByteWriter list;
  for (auto& entry : engine().netmods.entries()) {
    try {
      const std::string address = entry.netmod->address(reach);
      list.put_text(entry.name);
      list.put_text(address);
      engine().netmods.refresh(entry);
    } catch (const std::exception& problem) {
      if (required) tern::fail(MPI_ERR_OTHER, "netmod {}: {}", entry.name, problem.what());
    }
  }
  return list.bytes();
}

bool Network::connect(Vc& peer) noexcept {
  if (peer.failed()) return false;
  if ((peer.connected() && (!peer.hung_up || closing_)) || peer.path == Path::self) return true;
  if (engine().handling_packets()) return false;
  try {
    if (peer.name.job != job_.id && !peer.contact) {
      tern::fail(MPI_ERR_OTHER, "its address is unknown");
    }
    if (peer.path == Path::link) {
      if (peer.awaits_grant && peer.backlog.empty() && peer.streams.empty()) {
        links.poll();  // it may have gone since it asked
        if (!peer.awaits_grant || peer.failed()) return false;
      }
      peer.outlet = links.connect(peer.name, peer.contact->secret);
      if (peer.outlet.open() && name() < peer.name) {
        peer.baton = nemesis::ReplySlot(peer.outlet.reply_lines(), true);
      }
    } else {
      connect_netmod(peer);
    }
  } catch (const std::exception& problem) {
    // What it sent before it ended is still to be delivered.
    links.poll();
    drain_inlet_fully(peer);
    fail_peer(peer, problem.what());
  }
  return peer.connected();
}

void Network::connect_netmod(Vc& peer) {
  const bool own_job = peer.name.job == job_.id;
  const std::string addresses =
      own_job ? engine().launcher.fetch(static_cast<int>(peer.name.rank), kAddressKey)
              : peer.contact->addresses;
  for (auto& entry : engine().netmods.entries()) {
    if (own_job && &entry == unnamed_fabric_ && !all_have_fabric_) continue;
    const std::optional<std::string_view> address = address_for(entry.name, addresses);
    if (!address) continue;
    netmod::Endpoint* const endpoint =
        entry.netmod->connect(peer.name, *address, own_job ? job_.secret : peer.contact->secret);
    if (endpoint == nullptr) continue;
    peer.endpoint = endpoint;
    peer.netmod = &entry;
    return engine().netmods.refresh(entry);
  }
  tern::fail(MPI_ERR_OTHER,
             "no netmod reaches it; check that its network is up, and that both sides allow a "
             "common netmod in TERN_NETMOD");
}

// For a link that is ending. The baton lies in the link from the lower process.
void Network::retire_baton(Vc& peer, nemesis::Direction ending) const noexcept {
  if ((ending == nemesis::Direction::outward) == (name() < peer.name)) {
    peer.baton = {};
  } else {
    peer.baton.stop_sending();
  }
}

bool Network::hang_up(Vc& peer) noexcept {
  if (engine().handling_packets()) return false;
  // An answer that missed this connection would open another, perhaps after this process's exit.
  const bool awaits_answer = peer.allowance.asking == Allowance::Asking::sent && !peer.failed();
  if (awaits_answer && peer.endpoint != nullptr) return false;
  forget_own_ask(peer);
  peer.hung_up = false;
  if (peer.endpoint != nullptr) {
    peer.netmod->netmod->release(*std::exchange(peer.endpoint, nullptr));
    engine().netmods.refresh(*peer.netmod);
  }
  if (peer.path == Path::link) {
    peer.outlet = {};
    retire_baton(peer, nemesis::Direction::outward);
    links.close_outward(peer.name);
  }
  return true;
}

bool Network::poll_everything() noexcept {
  const bool happened = links.poll();
  return engine().netmods.poll_all() || happened;
}

bool Network::poll_for(Vc* peer) noexcept {
  if (peer == nullptr) return engine().netmods.poll_connected();
  if (peer->endpoint != nullptr) return engine().netmods.poll(*peer->netmod, peer->endpoint);
  if (peer->path == Path::network) return engine().netmods.poll_all();
  return peer->path == Path::link && !peer->shm_receiver.ring.attached() && links.poll();
}

void Network::close() {
  closing_ = true;
  auto& entries = engine().netmods.entries();
  wait_until([&] {
    // Each is asked every time, since asking is what drives its shutdown.
    return std::count_if(entries.begin(), entries.end(), [](auto& entry) {
             const bool closed = entry.netmod->close();
             engine().netmods.refresh(entry);
             return !closed;
           }) == 0;
  });
  for (const auto& [name, peer] : engine().peers) peer->endpoint = nullptr;
  engine().netmods.clear();
}

netmod::ProcessName Network::name() const noexcept {
  return {job_.id, static_cast<std::uint64_t>(job_.rank)};
}

std::string Network::setting(std::string_view name) const { return setting_text(name); }

netmod::Peer* Network::attach(netmod::ProcessName name) noexcept {
  if (name.job == job_.id && name.rank >= static_cast<std::uint64_t>(job_.size)) return nullptr;
  const Ref<Vc> peer = Vc::named(name);
  if (peer->path != Path::network) return nullptr;
  peer->retain();
  return peer.get();
}

void Network::detach(netmod::Peer& peer) noexcept {
  Vc& other = own(peer);
  forget_own_ask(other);
  const nemesis::PollList::Entry* const entry = engine().netmods.being_polled();
  if (other.endpoint == nullptr && other.heard_through == entry) forget_its_ask(other);
  other.hung_up |= other.endpoint != nullptr && other.netmod == entry;
  other.release();
}

std::byte* Network::place(netmod::Peer& peer, const netmod::Header& header,
                          std::size_t length) noexcept {
  own(peer).heard_through = engine().netmods.being_polled();
  return place_packet(own(peer), std::bit_cast<Header>(header), length);
}

void Network::deliver(netmod::Peer& peer, const netmod::Header& header,
                      std::span<const std::byte> payload) noexcept {
  Vc& sender = own(peer);
  sender.heard_through = engine().netmods.being_polled();
  sender.hung_up = false;
  const auto packet = std::bit_cast<Header>(header);
  if (sender.placed) return finish_placed_packet(sender, packet, payload.size());
  handle_packet(sender, packet, payload);
}

void Network::sent(void* token, bool delivered) noexcept {
  resume_send(*static_cast<Request*>(token), delivered);
}

void Network::fail(netmod::Peer& peer, std::string_view reason) noexcept {
  own(peer).placed = false;
  fail_peer(own(peer),
            fmt::format("{}{} (netmod {})",
                        own(peer).hung_up ? "it has finalized or disconnected, and is gone: " : "",
                        reason, engine().netmods.being_polled()->name));
}

void Network::link_arrived(netmod::ProcessName sender, const nemesis::ShmReceiver& inlet) noexcept {
  if (sender.job == job_.id) return;
  const Ref<Vc> peer = Vc::named(sender);
  peer->retain();  // until the link ends
  peer->path = Path::link;
  peer->shm_receiver = inlet;
  peer->shm_receiver.reply_slot = &peer->baton;
  if (sender < name()) peer->baton = nemesis::ReplySlot(inlet.ring.reply_lines(), false);
  engine().inlets.add(*peer);
}

void Network::link_refused(netmod::ProcessName sender, std::string_view reason) noexcept {
  if (sender.job == job_.id) return;
  warn("cannot take a connection from another job: {}", reason);
  fail_peer(*Vc::named(sender), fmt::format("its connection cannot be taken: {}", reason));
}

void Network::link_ended(netmod::ProcessName other, nemesis::Direction direction,
                         bool died) noexcept {
  if (other.job == job_.id) return;
  const HandlingPackets handling;
  const Ref<Vc> peer = Vc::named(other);
  if (direction == nemesis::Direction::outward) {
    peer->outlet = {};
    forget_own_ask(*peer);
  }
  drain_inlet_fully(*peer);
  retire_baton(*peer, direction);
  if (direction == nemesis::Direction::inward) {
    engine().inlets.remove(*peer);
    peer->shm_receiver = {};
    forget_its_ask(*peer);
    peer->release();
  }
  if (died) fail_peer(*peer, "it ended without disconnecting (shared memory, on this host)");
}

}  // namespace tern::ch3
