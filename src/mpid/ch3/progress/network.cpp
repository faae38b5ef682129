#include "mpid/ch3/progress/network.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "netmod/loader.hpp"
#include "util/bytes.hpp"
#include "util/forks.hpp"
#include "util/settings.hpp"

#include "mpid/ch3/progress/poll.hpp"
#include "mpid/ch3/protocol/dispatch.hpp"
#include "mpid/ch3/protocol/failure.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {
namespace {

constexpr std::string_view kAddressKey = "address";
// Passes between polls for an address that no call is waiting for.
constexpr std::int64_t kLauncherPeriod = 128;

Vc& own(netmod::Peer& peer) noexcept { return static_cast<Vc&>(peer); }

std::optional<std::string_view> address_for(std::string_view netmod, std::string_view addresses) {
  for (ByteReader reader(addresses); !reader.finished();) {
    const std::string_view name = reader.get_text();
    const std::string_view address = reader.get_text();
    if (name == netmod) return address;
  }
  return std::nullopt;
}

// A request for credits lasts only as long as the connection that carried it. Its sender may have
// exited, and calling it back would count it as dead. One that lives on asks again at need.
void forget_own_request(Vc& vc) noexcept { vc.credits.asking = Credits::Asking::no; }
void forget_its_request(Vc& vc) noexcept { vc.awaits_credits = false; }

}  // namespace

Network::Network(Vci& first) noexcept
    : links(*this, first.device.doorbell, first.device.own_name(), first.device.job.secret),
      vci_(first),
      job_(first.device.job) {}

void Network::start(bool publish) {
  keep_sockets_from_forks();
  const bool several_hosts = job_.host_count > 1;
  for (netmod::Loaded& loaded : netmod::load_netmods(*this, several_hosts)) {
    const auto& entry = vci_.netmods.add(std::move(loaded.name), std::move(loaded.netmod));
    if (loaded.automatic) unnamed_fabric_ = &entry;
  }
  if (publish && vci_.netmods.entries().empty()) {
    tern::fail(MPI_ERR_OTHER,
               "this job's ranks do not all share memory, so it needs a netmod, but TERN_NETMOD is "
               "none; unset it, or run on one host without TERN_NOLOCAL and TERN_VIRTUAL_NODES");
  }
  const std::string own_addresses =
      addresses(several_hosts ? netmod::Reach::anywhere : netmod::Reach::this_host, publish);
  if (publish) vci_.device.launcher.publish(kAddressKey, own_addresses);
}

void Network::exchange(bool may_wait) {
  if (job_.host_count == 1) return vci_.device.launcher.exchange();
  const auto& first = vci_.netmods.entries().front();
  all_have_fabric_ = vci_.device.launcher.exchange_and_vote(
      netmod::fabric_dialect(first.name, *first.netmod), may_wait && unnamed_fabric_ != nullptr);
}

std::string Network::addresses(netmod::Reach reach, bool required) {
  ByteWriter list;
  for (auto& entry : vci_.netmods.entries()) {
    try {
      const std::string address = entry.netmod->address(reach);
      list.put_text(entry.name);
      list.put_text(address);
      vci_.netmods.refresh(entry);
    } catch (const std::exception& problem) {
      if (required) tern::fail(MPI_ERR_OTHER, "netmod {}: {}", entry.name, problem.what());
    }
  }
  return list.bytes();
}

bool Network::connect(Vc& vc) noexcept {
  if (vc.failed()) return false;
  if ((vc.connected() && (!vc.hung_up || closing_)) || vc.path == Path::self) return true;
  if (vc.resolving || vci_.handling_packets()) return false;
  try {
    if (!vc.introduced()) {
      tern::fail(MPI_ERR_OTHER, "its address is unknown");
    }
    if (vc.path == Path::link) {
      if (vc.awaits_credits && !vc.has_queued()) {
        links.poll();  // it may have gone since it asked
        if (!vc.awaits_credits || vc.failed()) return false;
      }
      vc.shm_sender = links.connect(vc.name, vc.card->secret);
      if (vc.shm_sender.open() && name() < vc.name) {
        vc.reply_slot = nemesis::ReplySlot(vc.shm_sender.reply_lines(), true);
      }
    } else {
      connect_netmod(vc);
    }
  } catch (const std::exception& problem) {
    // What it sent before it ended is still to be delivered.
    links.poll();
    drain_fully(vc);
    fail_vc(vc, problem.what());
  }
  note_work(vci_);
  return vc.connected();
}

void Network::connect_netmod(Vc& vc) {
  const bool own_job = vc.name.job == job_.id;
  const std::optional<std::string> addresses =
      own_job ? vci_.device.launcher.try_fetch(static_cast<int>(vc.name.rank), kAddressKey)
              : vc.card->addresses;
  if (!addresses) {
    vc.resolving = true;
    vc.retain();
    ++resolving_;
    return join(vci_.tasks, Needs::channel);
  }
  for (auto& entry : vci_.netmods.entries()) {
    if (own_job && &entry == unnamed_fabric_ && !all_have_fabric_) continue;
    const std::optional<std::string_view> address = address_for(entry.name, *addresses);
    if (!address) continue;
    netmod::Endpoint* const endpoint =
        entry.netmod->connect(vc.name, *address, own_job ? job_.secret : vc.card->secret);
    if (endpoint == nullptr) continue;
    vc.endpoint = endpoint;
    vc.netmod = &entry;
    return vci_.netmods.refresh(entry);
  }
  tern::fail(MPI_ERR_OTHER,
             "no netmod reaches it; check that its network is up, and that both sides allow a "
             "common netmod in TERN_NETMOD");
}

bool Network::poll_launcher() noexcept {
  if (resolving_ == 0) return false;
  next_launcher_poll_ = vci_.netmods.passes() + kLauncherPeriod;
  const bool heard = vci_.device.launcher.listen();
  if (heard) vci_.device.inquiry.next_look = 0;  // it may have been a question
  return connect_resolved() || heard;
}

bool Network::connect_resolved() noexcept {
  std::vector<int> ranks;
  const int error = error_of([&] { ranks = vci_.device.launcher.take_answered(); });
  if (error != MPI_SUCCESS) return false;  // out of memory, so a later pass tries again
  for (const int rank : ranks) {
    Vc& vc = *vci_.known_vc({job_.id, static_cast<std::uint64_t>(rank)});
    vc.resolving = false;
    if (--resolving_ == 0) stop_task();
    if (!closing_) connect(vc);
    vc.release();
  }
  return !ranks.empty();
}

// Any call to the launcher may have read an answer, which then wakes no sleeper.
bool Network::advance() noexcept {
  return vci_.netmods.passes() >= next_launcher_poll_ ? poll_launcher() : connect_resolved();
}

// For a link that is ending. The reply slot lies in the link from the lower process.
void Network::retire_reply_slot(Vc& vc, nemesis::Direction ending) const noexcept {
  if ((ending == nemesis::Direction::outward) == (name() < vc.name)) {
    vc.reply_slot = {};
  } else {
    vc.reply_slot.stop_sending();
  }
}

bool Network::hang_up(Vc& vc) noexcept {
  if (vci_.handling_packets()) return false;
  // An answer that missed this connection would open another, perhaps after this process's exit.
  const bool awaits_answer = vc.credits.asking == Credits::Asking::sent && !vc.failed();
  if (awaits_answer && vc.endpoint != nullptr) return false;
  forget_own_request(vc);
  vc.hung_up = false;
  if (vc.endpoint != nullptr) {
    vc.netmod->netmod->release(*std::exchange(vc.endpoint, nullptr));
    vci_.netmods.refresh(*vc.netmod);
  }
  if (vc.path == Path::link) {
    vc.shm_sender.close();
    retire_reply_slot(vc, nemesis::Direction::outward);
    links.close_outward(vc.name);
  }
  return true;
}

bool Network::poll_everything() noexcept {
  bool happened = links.poll();
  happened |= poll_launcher();
  return vci_.netmods.poll_all() || happened;
}

bool Network::poll_for(Vc* vc) noexcept {
  if (vc == nullptr) return vci_.netmods.poll_connected();
  if (vc->endpoint != nullptr) return vci_.netmods.poll(*vc->netmod, vc->endpoint);
  if (vc->path == Path::network) return vci_.netmods.poll_all();
  return vc->path == Path::link && !vc->shm_receiver.ring.attached() && links.poll();
}

bool Network::try_to_close() {
  closing_ = true;
  bool all_closed = true;
  for (auto& entry : vci_.netmods.entries()) {
    all_closed &= entry.netmod->close();
    vci_.netmods.refresh(entry);
  }
  return all_closed;
}

void Network::destroy_netmods() noexcept {
  for (const auto& [name, vc] : vci_.vcs) vc->endpoint = nullptr;
  vci_.netmods.clear();
}

netmod::ProcessName Network::name() const noexcept { return vci_.device.own_name(); }

std::string Network::setting(std::string_view name) const { return setting_text(name); }

netmod::Peer* Network::attach(netmod::ProcessName name) noexcept {
  if (name.job == job_.id && name.rank >= static_cast<std::uint64_t>(job_.size)) return nullptr;
  const Ref<Vc> vc = vci_.vc_named(name);
  if (vc->path != Path::network) return nullptr;
  vc->retain();
  note_work(vci_);
  return vc.get();
}

void Network::detach(netmod::Peer& peer) noexcept {
  Vc& other = own(peer);
  forget_own_request(other);
  const nemesis::PollList::Entry* const entry = vci_.netmods.being_polled();
  if (other.endpoint == nullptr && other.heard_through == entry) forget_its_request(other);
  other.hung_up |= other.endpoint != nullptr && other.netmod == entry;
  other.release();
}

std::byte* Network::place(netmod::Peer& peer, const netmod::Header& header,
                          std::size_t length) noexcept {
  own(peer).heard_through = vci_.netmods.being_polled();
  return place_packet(own(peer), std::bit_cast<Header>(header), length);
}

void Network::deliver(netmod::Peer& peer, const netmod::Header& header,
                      std::span<const std::byte> payload) noexcept {
  Vc& sender = own(peer);
  sender.heard_through = vci_.netmods.being_polled();
  sender.hung_up = false;
  const auto packet = std::bit_cast<Header>(header);
  if (sender.placed) return finish_placed_packet(sender, packet, payload.size());
  handle_packet(sender, packet, payload);
}

void Network::sent(void* token, bool delivered) noexcept {
  Request& send = *static_cast<Request*>(token);
  send.vc->has_sent = true;
  resume_send(send, delivered);
}

void Network::fail(netmod::Peer& peer, std::string_view reason) noexcept {
  own(peer).placed = false;
  fail_vc(own(peer),
          fmt::format("{}{} (netmod {})",
                      own(peer).hung_up ? "it has finalized or disconnected, and is gone: " : "",
                      reason, vci_.netmods.being_polled()->name));
}

void Network::link_arrived(netmod::ProcessName sender,
                           const nemesis::ShmReceiver& receiver) noexcept {
  if (sender.job == job_.id) return;
  const Ref<Vc> vc = vci_.vc_named(sender);
  vc->retain();  // until the link ends
  vc->path = Path::link;
  vc->shm_receiver = receiver;
  vc->shm_receiver.reply_slot = &vc->reply_slot;
  if (sender < name()) vc->reply_slot = nemesis::ReplySlot(receiver.ring.reply_lines(), false);
  vci_.receivers.add(*vc);
  note_work(vci_);
}

void Network::link_refused(netmod::ProcessName sender, std::string_view reason) noexcept {
  if (sender.job == job_.id) return;
  warn("cannot take a connection from another job: {}", reason);
  fail_vc(*vci_.vc_named(sender), fmt::format("its connection cannot be taken: {}", reason));
}

void Network::link_ended(netmod::ProcessName other, nemesis::Direction direction,
                         bool died) noexcept {
  if (other.job == job_.id) return;
  const HandlingPackets handling(vci_);
  const Ref<Vc> vc = vci_.vc_named(other);
  if (direction == nemesis::Direction::outward) {
    vc->shm_sender.close();
    forget_own_request(*vc);
  }
  drain_fully(*vc);
  retire_reply_slot(*vc, direction);
  if (direction == nemesis::Direction::inward) {
    vci_.receivers.remove(*vc);
    vc->shm_receiver = {};
    forget_its_request(*vc);
    vc->release();
  }
  if (died) fail_vc(*vc, "it ended without disconnecting (shared memory, on this host)");
}

}  // namespace tern::ch3
