#include "stats/recorder.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "mpid/ch3/gauges.hpp"
#include "pmi/own_process.hpp"
#include "stats/names.hpp"

namespace tern::stats {
namespace {

QueuePeaks peaks_of(const ch3::Gauges& gauges) noexcept {
  return {gauges.posted.peak,     gauges.unexpected.peak,       gauges.unexpected_bytes.peak,
          gauges.rendezvous.peak, gauges.rendezvous_bytes.peak, gauges.held_sends.peak};
}

// All that tells routes and directions apart, but for the netmod: six neighbouring bytes, which
// are much quicker to read together.
std::uint64_t route_bits(const ch3::Transfer& transfer) noexcept {
  constexpr std::size_t kFirst = offsetof(ch3::Transfer, sent);
  static_assert(offsetof(ch3::Transfer, transport) == kFirst + 1 &&
                offsetof(ch3::Transfer, protocol) == kFirst + 2 &&
                offsetof(ch3::Transfer, activity) == kFirst + 3 &&
                offsetof(ch3::Transfer, source_memory) == kFirst + 4 &&
                offsetof(ch3::Transfer, destination_memory) == kFirst + 5);
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const char*>(&transfer) + kFirst, sizeof word);
  return std::endian::native == std::endian::little ? word << 16 : word >> 16;
}

bool counts_for_job(const ch3::Transfer& transfer) noexcept {
  return !transfer.sent || transfer.peer_job != ch3::own_job().id() ||
         (transfer.activity == ch3::Activity::one_sided &&
          transfer.protocol == ch3::Protocol::direct);
}

}  // namespace

class Recorder::AccountHolder final : public CommPart {
 public:
  AccountHolder(Recorder& recorder, const Comm& comm) : recorder_(recorder) {
    account->comm = &comm;
    recorder.open_accounts_.push_back(*account);
  }
  AccountHolder(const AccountHolder&) = delete;
  AccountHolder& operator=(const AccountHolder&) = delete;
  ~AccountHolder() override {
    if (account->linked()) recorder_.close(*account);
  }

  const Ref<Account> account = make_ref<Account>();

 private:
  Recorder& recorder_;
};

Recorder::Recorder(std::size_t most_events) : most_events_(most_events) {
  subscribe(most_events != 0 ? Times::all : Times::sampled);
}

// A communicator may outlive it, and has no more to do with it once its account is off the list.
Recorder::~Recorder() {
  unsubscribe();
  while (!open_accounts_.empty()) open_accounts_.pop_front();
}

// Transfers overlap, and arrive here as they end. Time that they share counts once.
void Recorder::Tally::add_time(const ch3::Transfer& transfer) noexcept {
  if (transfer.started > busy_until) busy_from = busy_until = transfer.started;
  const Nanoseconds from = std::min(busy_from, transfer.started);
  const Nanoseconds until = std::max(busy_until, transfer.ended);
  time += transfer.weight * ((until - from) - (busy_until - busy_from));
  timed += transfer.weight;
  busy_from = from;
  busy_until = until;
}

inline void Recorder::count(const Shortcut& shortcut, const ch3::Transfer& transfer) noexcept {
  const Volume one{1, transfer.bytes};
  // The width of the length, by way of a number that is never 0, which spares a branch.
  shortcut.tally->sizes[63 ^ std::countl_zero(2 * one.bytes + 1)] += one;
  *shortcut.of_peer += one;
  *shortcut.of_comm += one;
  if (transfer.weight != 0) record_times(shortcut, transfer);
}

// The latency path.
void Recorder::record(const ch3::Transfer& transfer) noexcept {
  constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
  const std::uint64_t route = route_bits(transfer);
  const auto context = reinterpret_cast<std::uintptr_t>(transfer.context);
  Shortcut& shortcut = shortcuts_[(route + context + transfer.peer_rank) * kMixer >> 56];
  if (shortcut.route != route || shortcut.context != transfer.context ||
      shortcut.peer_rank != transfer.peer_rank || shortcut.peer_job != transfer.peer_job ||
      shortcut.netmod != transfer.netmod) [[unlikely]] {
    return record_unusual(shortcut, transfer);
  }
  count(shortcut, transfer);
}

[[gnu::noinline]] void Recorder::record_unusual(Shortcut& shortcut,
                                                const ch3::Transfer& transfer) noexcept {
  if (paused_ && transfer.activity == ch3::Activity::internal) return;
  Tally& tally = tally_for(transfer);
  Account& account = account_of(*transfer.context);
  const bool counts = tally.direction.counts_for_job;
  const std::tuple share{transfer.peer_job, transfer.peer_rank, tally.number};
  shortcut = {.context = transfer.context,
              .route = route_bits(transfer),
              .netmod = transfer.netmod,
              .peer_job = transfer.peer_job,
              .peer_rank = transfer.peer_rank,
              .tally = &tally,
              .of_peer = counts ? &shares_[share] : &uncounted_,
              .of_comm = counts ? &account.total.volume : &uncounted_};
  count(shortcut, transfer);
}

[[gnu::noinline]] void Recorder::record_times(const Shortcut& shortcut,
                                              const ch3::Transfer& transfer) noexcept {
  shortcut.tally->add_time(transfer);
  if (most_events_ == 0) return;
  if (events_.size() == most_events_) {
    events_.pop_front();
    ++dropped_events_;
  }
  events_.push_back(
      {{transfer.started, transfer.ended, transfer.started - transfer.posted, transfer.bytes,
        transfer.peer_job, transfer.peer_rank, transfer.tag, shortcut.tally->number, 0},
       &account_of(*transfer.context)});
}

Recorder::Tally& Recorder::tally_for(const ch3::Transfer& transfer) {
  const bool counts = counts_for_job(transfer);
  const auto [place, is_new] =
      tallies_.try_emplace({route_bits(transfer), transfer.netmod, counts});
  Tally& tally = place->second;
  if (is_new) {
    tally.route = route_of(transfer);
    tally.direction = {transfer.sent, counts};
    tally.number = tallies_.size() - 1;
  }
  return tally;
}

Recorder::Account& Recorder::account_of(const ch3::Context& context) {
  auto& comm = const_cast<Comm&>(static_cast<const Comm&>(context));
  if (!comm.statistics) comm.statistics = std::make_unique<AccountHolder>(*this, comm);
  return *static_cast<AccountHolder&>(*comm.statistics).account;
}

void Recorder::close(Account& account) {
  if (!paused_) account.total.peaks = peaks_of(account.comm->gauges());
  const Comm* const comm = std::exchange(account.comm, nullptr);
  account.name = comm->name;
  account.unlink();
  closed_accounts_[account.name] += account.total;
  for (Shortcut& shortcut : shortcuts_) {
    if (shortcut.context == comm) shortcut = {};
  }
}

void Recorder::pause() {
  paused_ = true;
  shortcuts_.fill({});
  ended_ = now();
  peaks_ = peaks_of(ch3::process_gauges);
  for (Account& account : open_accounts_) account.total.peaks = peaks_of(account.comm->gauges());
}

void Recorder::resume() noexcept { paused_ = false; }

Record Recorder::finish() {
  unsubscribe();
  while (!open_accounts_.empty()) close(open_accounts_.front());

  Record record;
  record.rank = ch3::self().rank;
  record.host = pmi::host_name();
  record.wall_offset = now(CLOCK_REALTIME) - now();
  record.started = started_;
  record.ended = ended_;
  record.peaks = peaks_;

  record.flows.resize(tallies_.size());
  for (const auto& [key, tally] : tallies_) {
    Total total;
    for (int width = 0; width < static_cast<int>(tally.sizes.size()); ++width) {
      if (tally.sizes[width].messages != 0) total.volume += total.sizes[width] = tally.sizes[width];
    }
    // The sample stands for as many transfers as there really were.
    const double scale = static_cast<double>(total.volume.messages) /
                         static_cast<double>(std::max<std::uint64_t>(tally.timed, 1));
    total.time = static_cast<Nanoseconds>(static_cast<double>(tally.time) * scale);
    record.flows[tally.number] = {tally.route, tally.direction, std::move(total)};
  }
  for (const auto& [key, volume] : shares_) {
    record.shares.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), volume});
  }

  const auto& names = record.communicators = {closed_accounts_.begin(), closed_accounts_.end()};
  record.dropped_events = dropped_events_;
  for (; !events_.empty(); events_.pop_front()) {
    const KeptEvent& kept = events_.front();
    const auto earlier = [&](const auto& named) { return named.first < kept.account->name; };
    record.events.emplace_back(kept.event).communicator =
        std::partition_point(names.begin(), names.end(), earlier) - names.begin();
  }
  return record;
}

}  // namespace tern::stats
