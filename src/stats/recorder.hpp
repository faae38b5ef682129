// Adds up this process's transfers. Its memory follows the peers, routes and communicator names
// that were used, and the timeline's limit; never the number of transfers.
#pragma once

#include <tuple>

#include "comm/comm.hpp"
#include "mpid/ch3/tracking.hpp"
#include "stats/report/ledger.hpp"

namespace tern::stats {

class Recorder final : public ch3::TransferSink {
 public:
  // Keeps that many of the latest transfers too.
  Recorder(const Heading& heading, std::size_t most_events);
  ~Recorder();

  void record(const ch3::Transfer& transfer) noexcept override;

  // The program has finished. From here to resume(), the library's own messages are not counted,
  // and the peaks stay as they were.
  void pause();
  void resume() noexcept;
  // Copies into the ledger what is not counted there: the peaks, and some communicators' names.
  void refresh() noexcept;
  // Once, while paused. Gives the ledger's bytes.
  std::string finish();

  [[nodiscard]] const Ledger& ledger() const noexcept { return ledger_; }

 private:
  using Tally = Ledger::Tally;
  using Account = Ledger::Account;
  // Ties a communicator to its account. Events keep the account, since a name may be given at any
  // time.
  class AccountHolder;

  // Where to count a transfer that is like the last one with its peer.
  struct alignas(64) Shortcut {
    const ch3::Context* context = nullptr;
    std::uint64_t route = 0;
    const char* netmod = nullptr;
    std::uint64_t peer_job = 0;
    int peer_rank = 0;
    Tally* tally = nullptr;
    Volume* of_peer = nullptr;
    Volume* of_comm = nullptr;
  };

  void count(const Shortcut& shortcut, const ch3::Transfer& transfer) noexcept;
  void record_unusual(Shortcut& shortcut, const ch3::Transfer& transfer) noexcept;
  void record_times(const Shortcut& shortcut, const ch3::Transfer& transfer) noexcept;
  Tally& tally_for(const ch3::Transfer& transfer);
  Share& share_of(const ch3::Transfer& transfer, const Tally& tally);
  Account& account_of(const ch3::Context& context);
  Account& open_account(const std::string& name);
  void refresh(const AccountHolder& holder) const noexcept;
  void close(AccountHolder& holder) noexcept;
  void release(Account& account) noexcept;

  std::array<Shortcut, 256> shortcuts_;
  Ledger ledger_;
  std::map<std::tuple<std::uint64_t, const char*, bool>, Tally*> tallies_;
  std::uint32_t tally_count_ = 0;
  std::map<std::tuple<std::uint64_t, int, std::uint32_t>, Share*> shares_;
  Volume uncounted_;                // takes what the other end counts for the job
  std::vector<Account*> accounts_;  // by number
  std::vector<Account*> spare_accounts_;
  List<AccountHolder> open_accounts_;
  std::map<std::string, Account*> closed_accounts_;  // each holds the sum for its name

  std::size_t most_events_;
  std::vector<Event*> events_;  // a ring, once it is full

  bool paused_ = false;
};

}  // namespace tern::stats
