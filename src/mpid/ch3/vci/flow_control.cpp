#include "mpid/ch3/vci/flow_control.hpp"

#include "util/memory_limits.hpp"
#include "util/memory_reserve.hpp"

namespace tern::ch3 {

namespace {

// A sender holds at most two grants, and the senders together a fraction of the budget.
constexpr std::int64_t kLargestGrant = 4 << 20;
constexpr std::int64_t kGrantsInBudget = 8;
// Growth leaves this much, for what senders have been granted and for the job's end.
constexpr std::int64_t kMemoryLeftFree = 32 << 20;
constexpr std::int64_t kSmallestGrowth = 256 << 10;

}  // namespace

bool overfills_budget(const Vc& sender) noexcept {
  return sender.unexpected_eager != 0 &&
         sender.account.total_charge() > sender.account.budget.limit();
}

CreditGrant grant_for(Vc& sender) noexcept {
  Budget& budget = sender.account.budget;
  const std::int64_t room = budget.limit() - sender.account.total_charge();
  if (room < 0) return {overfills_budget(sender) ? 0 : std::uint64_t{kSmallestGrant}};
  if (!std::exchange(sender.ever_asked, true)) ++budget.asking_senders;
  const std::int64_t share = room / (kGrantsInBudget * budget.asking_senders);
  return {static_cast<std::uint64_t>(std::clamp(share, kSmallestGrant, kLargestGrant))};
}

void handle_grant(Vc& receiver, CreditGrant grant) noexcept {
  Credits& credits = receiver.credits;
  credits.asking = Credits::Asking::no;
  credits.reserve = static_cast<std::int64_t>(std::min<std::uint64_t>(grant.bytes, kLargestGrant));
  if (grant.bytes != 0 || credits.any()) return;
  for (Request& send : receiver.send_queue) {
    if (packet_of(send.packet) == kEager) turn_into_rts(send);
  }
}

void turn_into_rts(Request& send) noexcept {
  set_packet(send.packet, kRts);
  Rts rts = send.rts();
  rts.held = 1;
  send.body.set(rts);
  send.hold_back();
  send.duties |= Request::kRefused;
  if (send.vc->path > Path::segment) send.pool->netmod_waits.begin(send);
}

bool grow_budget(Account& account, int ranks_on_host, int factor, bool to_the_brim) {
  Budget& budget = account.budget;
  const std::int64_t charge = account.total_charge();
  const std::int64_t setting = budget.tuning.unexpected_limit;
  const bool given = budget.tuning.unexpected_limit_given;
  if (given && charge > setting) {
    budget.growth = 0;
    return false;
  }
  if (!restore_reserve()) return false;
  const auto room = static_cast<std::int64_t>(tightest(private_memory_limits()).room);
  const std::int64_t spare = room - kMemoryLeftFree - (to_the_brim ? 0 : charge);
  // The host's other ranks may be growing too, and an index may have to be built.
  const std::int64_t share = spare / (std::int64_t{2} * ranks_on_host);
  if (share < kSmallestGrowth) return false;
  const std::int64_t limit = charge + std::min(share, (factor - 1) * std::max(charge, setting));
  budget.growth = given ? std::min<std::int64_t>(limit - setting, 0) : limit - setting;
  return true;
}

}  // namespace tern::ch3
