// Stand-ins for Tern's device, so that a test can drive several netmods in one process and choose
// which of them run. Each checks the rules that hold for every netmod as it goes.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tern/netmod.hpp"
#include "util/clock.hpp"

namespace tern::netmod::test {

constexpr Secret kSecret{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

struct Manner {
  bool token = true;
  bool may_defer = false;
  bool place = true;  // how the receiver answers place()
};

class Member final : public Host {
 public:
  struct Other : Peer {
    std::uint64_t rank = 0;
    Endpoint* endpoint = nullptr;
    int attachments = 0;
    std::uint32_t sent = 0;
    std::uint32_t received = 0;
    std::vector<std::byte> place;
    bool placing = false;
    bool refused = false;
    std::string failure;
  };

  // Loads the first netmod that TERN_NETMOD names.
  explicit Member(std::uint64_t rank);
  ~Member();

  Netmod& netmod() { return *netmod_; }
  [[nodiscard]] const std::string& address() const { return address_; }
  Other& other(std::uint64_t rank);
  Other& other(const Member& member) { return other(member.rank_); }

  void connect(std::uint64_t rank, const std::string& address, const Secret& secret = kSecret);
  void connect(const Member& member) { connect(member.rank_, member.address_); }
  void release(const Member& member);
  // The payload depends on the packet's number, and the receiver checks both.
  Sent send(std::uint64_t rank, std::size_t length, Manner manner = {});
  Sent send(const Member& member, std::size_t length, Manner manner = {});
  bool poll(Endpoint* expected = nullptr);
  void destroy_netmod() { netmod_.reset(); }

  [[nodiscard]] bool running() const { return netmod_ != nullptr; }
  [[nodiscard]] bool idle() const { return netmod_->activity() == Activity::idle; }
  [[nodiscard]] std::size_t pending() const { return borrowed_.size(); }
  [[nodiscard]] int undelivered() const { return undelivered_; }
  [[nodiscard]] int failures() const { return failures_; }
  [[nodiscard]] int polls() const { return polls_; }
  [[nodiscard]] int attachments() const;

  std::function<void(Other&)> on_packet;

  [[nodiscard]] ProcessName name() const noexcept override { return {77, rank_}; }
  [[nodiscard]] const Secret& secret() const noexcept override { return kSecret; }
  [[nodiscard]] std::string setting(std::string_view name) const override;

 private:
  Peer* attach(ProcessName name) noexcept override;
  void detach(Peer& peer) noexcept override;
  std::byte* place(Peer& peer, const Header& header, std::size_t length) noexcept override;
  void deliver(Peer& peer, const Header& header,
               std::span<const std::byte> payload) noexcept override;
  void sent(void* token, bool delivered) noexcept override;
  void fail(Peer& peer, std::string_view reason) noexcept override;

  std::uint64_t rank_;
  std::map<std::uint64_t, Other> others_;
  std::map<void*, std::vector<std::byte>> borrowed_;
  std::string address_;
  int undelivered_ = 0;
  int failures_ = 0;
  int polls_ = 0;
  bool polling_ = false;
  std::unique_ptr<Netmod> netmod_;
};

using Members = std::vector<Member*>;

// Polls them in turn, sleeping as their netmods allow, so that a lost wake-up shows as a timeout.
[[nodiscard]] bool run_until(const Members& members, const std::function<bool()>& done,
                             Nanoseconds limit = 20 * kSecond);
void run_for(const Members& members, Nanoseconds time);
// Connects the two and passes one packet each way.
void introduce(Member& one, Member& two);

}  // namespace tern::netmod::test
