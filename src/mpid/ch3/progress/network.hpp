// The device's side of everything outside the segment: it makes and ends connections, and is the
// host that the netmods and the links to other jobs report to. Channel 0 guards it.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// It is a task while the launcher owes it an address.
class Network final : netmod::Host, nemesis::LinkHost, Task {
 public:
  explicit Network(Vci& first) noexcept;

  // Loads the netmods and starts them listening. Publishes their addresses if ranks need them.
  void start(bool publish);
  // The launcher's exchange, in which the ranks agree whether to use a fabric that nobody named.
  void exchange(bool may_wait);
  // Each netmod's name and address. Unless `required`, those that cannot listen are left out.
  std::string addresses(netmod::Reach reach, bool required);

  // As Device has them.
  bool connect(Vc& vc) noexcept;
  bool hang_up(Vc& vc) noexcept;

  // Polls every netmod, the links' sockets and the launcher, and says whether anything happened.
  bool poll_everything() noexcept;
  // Polls where a packet from that process, or from any if it is null, would come in.
  bool poll_for(Vc* vc) noexcept;

  // At exit: whether the netmods can lose nothing any more. Asking drives their shutdown.
  bool try_to_close();
  void destroy_netmods() noexcept;

  nemesis::Links links;

 private:
  void connect_netmod(Vc& vc);
  bool poll_launcher() noexcept;
  bool connect_resolved() noexcept;
  bool advance() noexcept override;
  void retire_reply_slot(Vc& vc, nemesis::Direction ending) const noexcept;

  [[nodiscard]] netmod::ProcessName name() const noexcept override;
  [[nodiscard]] const netmod::Secret& secret() const noexcept override { return job_.secret; }
  [[nodiscard]] std::string setting(std::string_view name) const override;
  netmod::Peer* attach(netmod::ProcessName name) noexcept override;
  void detach(netmod::Peer& peer) noexcept override;
  std::byte* place(netmod::Peer& peer, const netmod::Header& header,
                   std::size_t length) noexcept override;
  void deliver(netmod::Peer& peer, const netmod::Header& header,
               std::span<const std::byte> payload) noexcept override;
  void sent(void* token, bool delivered) noexcept override;
  void fail(netmod::Peer& peer, std::string_view reason) noexcept override;

  void link_arrived(netmod::ProcessName sender,
                    const nemesis::ShmReceiver& receiver) noexcept override;
  void link_ended(netmod::ProcessName other, nemesis::Direction direction,
                  bool died) noexcept override;
  void link_refused(netmod::ProcessName sender, std::string_view reason) noexcept override;

  Vci& vci_;
  const pmi::JobFacts& job_;
  const nemesis::PollList::Entry* unnamed_fabric_ = nullptr;
  bool all_have_fabric_ = true;
  bool closing_ = false;
  long resolving_ = 0;                   // VCs
  std::int64_t next_launcher_poll_ = 0;  // the number of the pass
};

}  // namespace tern::ch3
