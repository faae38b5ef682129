#include "stats/recorder.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "mpid/ch3/tracking.hpp"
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

// Transfers overlap, and arrive here as they end. Time that they share counts once.
void add_time(Ledger::Tally& tally, const ch3::Transfer& transfer) noexcept {
  if (transfer.started > tally.busy_until) tally.busy_from = tally.busy_until = transfer.started;
  const Nanoseconds from = std::min(tally.busy_from, transfer.started);
  const Nanoseconds until = std::max(tally.busy_until, transfer.ended);
  tally.time += transfer.weight * ((until - from) - (tally.busy_until - tally.busy_from));
  tally.timed += transfer.weight;
  tally.busy_from = from;
  tally.busy_until = until;
}

void set_name(Ledger::Account& account, const std::string& name) noexcept {
  account.name[name.copy(account.name.data(), account.name.size() - 1)] = '\0';
}

}  // namespace

class Recorder::AccountHolder final : public CommPart, public Link<> {
 public:
  AccountHolder(Recorder& recorder, const Comm& held)
      : comm(held), account(recorder.open_account(held.name)), recorder_(recorder) {
    recorder.open_accounts_.push_back(*this);
  }
  AccountHolder(const AccountHolder&) = delete;
  AccountHolder& operator=(const AccountHolder&) = delete;
  ~AccountHolder() override {
    if (linked()) recorder_.close(*this);
  }

  const Comm& comm;
  Account& account;

 private:
  Recorder& recorder_;
};

Recorder::Recorder(const Heading& heading, std::size_t most_events)
    : ledger_(heading), most_events_(most_events) {
  ch3::subscribe(*this, most_events != 0 ? Times::all : Times::sampled);
}

// A communicator may outlive it, and has no more to do with it once its account is off the list.
Recorder::~Recorder() {
  ch3::tracer().unsubscribe(*this);
  while (!open_accounts_.empty()) open_accounts_.pop_front();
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
  shortcut = {.context = transfer.context,
              .route = route_bits(transfer),
              .netmod = transfer.netmod,
              .peer_job = transfer.peer_job,
              .peer_rank = transfer.peer_rank,
              .tally = &tally,
              .of_peer = counts ? &share_of(transfer, tally).volume : &uncounted_,
              .of_comm = counts ? &account.total.volume : &uncounted_};
  count(shortcut, transfer);
}

[[gnu::noinline]] void Recorder::record_times(const Shortcut& shortcut,
                                              const ch3::Transfer& transfer) noexcept {
  add_time(*shortcut.tally, transfer);
  if (most_events_ == 0) return;
  Account& account = account_of(*transfer.context);
  const Event event{transfer.started, transfer.ended,         transfer.started - transfer.posted,
                    transfer.bytes,   transfer.peer_job,      transfer.peer_rank,
                    transfer.tag,     shortcut.tally->number, account.number};
  ++account.users;
  if (events_.size() < most_events_) return events_.push_back(&ledger_.add(event));
  Event& oldest = *events_[ledger_.cover().dropped_events++ % most_events_];
  release(*accounts_[std::exchange(oldest, event).communicator]);
}

Recorder::Tally& Recorder::tally_for(const ch3::Transfer& transfer) {
  const bool counts = counts_for_job(transfer);
  Tally*& tally = tallies_[{route_bits(transfer), transfer.netmod, counts}];
  if (tally == nullptr) {
    Tally fresh;
    fresh.direction = {transfer.sent, counts};
    fresh.number = tally_count_;
    tally = &ledger_.add(fresh, route_of(transfer));
    ++tally_count_;
  }
  return *tally;
}

Share& Recorder::share_of(const ch3::Transfer& transfer, const Tally& tally) {
  Share*& share = shares_[{transfer.peer_job, transfer.peer_rank, tally.number}];
  if (share == nullptr) {
    share = &ledger_.add(Share{transfer.peer_job, transfer.peer_rank, tally.number, {}});
  }
  return *share;
}

Recorder::Account& Recorder::account_of(const ch3::Context& context) {
  auto& comm = const_cast<Comm&>(static_cast<const Comm&>(context));
  if (!comm.statistics) comm.statistics = std::make_unique<AccountHolder>(*this, comm);
  return static_cast<AccountHolder&>(*comm.statistics).account;
}

Recorder::Account& Recorder::open_account(const std::string& name) {
  if (spare_accounts_.empty()) {
    // Room first, so that the numbers stay the ledger's and release() cannot fail.
    accounts_.reserve(std::bit_ceil(accounts_.size() + 1));
    spare_accounts_.reserve(accounts_.capacity());
    Account fresh;
    fresh.number = accounts_.size();
    spare_accounts_.push_back(accounts_.emplace_back(&ledger_.add(fresh)));
  }
  Account& account = *spare_accounts_.back();
  spare_accounts_.pop_back();
  account.users = 1;
  set_name(account, name);
  return account;
}

void Recorder::release(Account& account) noexcept {
  if (--account.users == 0) spare_accounts_.push_back(&account);
}

void Recorder::refresh(const AccountHolder& holder) const noexcept {
  if (!paused_) holder.account.total.peaks = peaks_of(holder.comm.gauges());
  set_name(holder.account, holder.comm.name);
}

void Recorder::close(AccountHolder& holder) noexcept {
  refresh(holder);
  holder.unlink();
  for (Shortcut& shortcut : shortcuts_) {
    if (shortcut.context == &holder.comm) shortcut = {};
  }
  try {
    const auto [sum, is_new] = closed_accounts_.try_emplace(holder.comm.name, &holder.account);
    if (is_new) return;
    sum->second->total += std::exchange(holder.account.total, {});
    release(holder.account);
  } catch (const std::bad_alloc&) {
    return;  // the account stays as it is, and is summed when the ledger is read
  }
}

void Recorder::refresh() noexcept {
  constexpr int kMostAccounts = 256;  // the others have their turn next time
  if (paused_) return;
  ledger_.cover().peaks = peaks_of(ch3::process_gauges());
  const AccountHolder* first = nullptr;
  for (int left = kMostAccounts; left > 0 && !open_accounts_.empty(); --left) {
    if (&open_accounts_.front() == first) return;
    AccountHolder& holder = open_accounts_.pop_front();
    open_accounts_.push_back(holder);
    refresh(holder);
    if (first == nullptr) first = &holder;
  }
}

void Recorder::pause() {
  shortcuts_.fill({});
  ledger_.cover().ended = now();
  ledger_.cover().peaks = peaks_of(ch3::process_gauges());
  for (const AccountHolder& holder : open_accounts_) refresh(holder);
  paused_ = true;
}

void Recorder::resume() noexcept {
  paused_ = false;
  ledger_.cover().ended = 0;
}

std::string Recorder::finish() {
  ch3::tracer().unsubscribe(*this);
  for (const AccountHolder& holder : open_accounts_) refresh(holder);
  return ledger_.bytes();
}

}  // namespace tern::stats
