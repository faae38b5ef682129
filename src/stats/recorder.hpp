// Adds up this process's transfers. Its memory follows the peers, routes and communicator names
// that were used, and the timeline's limit; never the number of transfers.
#pragma once

#include <deque>
#include <tuple>

#include "comm/comm.hpp"
#include "mpid/ch3/tracking.hpp"
#include "stats/report/record.hpp"

namespace tern::stats {

class Recorder final : public ch3::TransferSink {
 public:
  // Keeps that many of the latest transfers too.
  explicit Recorder(std::size_t most_events);
  ~Recorder();

  void record(const ch3::Transfer& transfer) noexcept override;

  // The program has finished. From here to resume(), the library's own messages are not counted,
  // and the peaks stay as they were.
  void pause();
  void resume() noexcept;
  // Once, while paused.
  Record finish();

 private:
  struct Tally {
    void add_time(const ch3::Transfer& transfer) noexcept;

    std::array<Volume, 64> sizes{};
    Nanoseconds time = 0;
    std::uint64_t timed = 0;  // the transfers that `time` stands for
    // The latest stretch during which some transfer was under way.
    Nanoseconds busy_from = 0;
    Nanoseconds busy_until = 0;
    Route route;
    Direction direction;
    std::uint32_t number = 0;
  };

  // A communicator's traffic. Events keep it, since a name may be given at any time.
  struct Account : Counted, Link<> {
    const Comm* comm = nullptr;  // null once it is closed
    std::string name;
    CommTotal total;
  };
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

  struct KeptEvent {
    Event event;
    Ref<Account> account;
  };

  void count(const Shortcut& shortcut, const ch3::Transfer& transfer) noexcept;
  void record_unusual(Shortcut& shortcut, const ch3::Transfer& transfer) noexcept;
  void record_times(const Shortcut& shortcut, const ch3::Transfer& transfer) noexcept;
  Tally& tally_for(const ch3::Transfer& transfer);
  Account& account_of(const ch3::Context& context);
  void close(Account& account);

  std::array<Shortcut, 256> shortcuts_;
  std::map<std::tuple<std::uint64_t, const char*, bool>, Tally> tallies_;
  std::map<std::tuple<std::uint64_t, int, std::uint32_t>, Volume> shares_;
  Volume uncounted_;  // takes what the other end counts for the job
  List<Account> open_accounts_;
  std::map<std::string, CommTotal> closed_accounts_;

  std::size_t most_events_;
  std::deque<KeptEvent> events_;
  std::uint64_t dropped_events_ = 0;

  Nanoseconds started_ = now();
  Nanoseconds ended_ = 0;
  QueuePeaks peaks_{};
  bool paused_ = false;
};

}  // namespace tern::stats
