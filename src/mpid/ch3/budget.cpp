#include "mpid/ch3/budget.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/outbound.hpp"
#include "util/memory_limits.hpp"
#include "util/memory_reserve.hpp"

namespace tern::ch3 {
namespace {

// A sender holds at most two grants. Together the senders hold a few times kFirstGrants at the
// start, and then a fraction of the budget.
constexpr std::int64_t kFirstGrants = 4 << 20;
constexpr std::int64_t kSmallestGrant = 32 << 10;
constexpr std::int64_t kLargestFirstGrant = 512 << 10;
constexpr std::int64_t kLargestGrant = 4 << 20;
constexpr std::int64_t kGrantsInBudget = 8;

// Growth leaves this much, for what senders have been granted and for the job's end.
constexpr std::int64_t kMemoryLeftFree = 32 << 20;
constexpr std::int64_t kSmallestGrowth = 256 << 10;

}  // namespace

std::int64_t budget_limit() noexcept {
  return engine().tuning.unexpected_limit + engine().budget.growth;
}

bool grow_budget(int factor, bool to_the_brim) {
  Engine& all = engine();
  const std::int64_t charge = all.budget.charge;
  const std::int64_t setting = all.tuning.unexpected_limit;
  if (all.tuning.unexpected_limit_given && charge > setting) {
    all.budget.growth = 0;
    return false;
  }
  if (!restore_reserve()) return false;
  const auto room = static_cast<std::int64_t>(tightest(private_memory_limits()).room);
  const std::int64_t spare = room - kMemoryLeftFree - (to_the_brim ? 0 : charge);
  // The host's other ranks may be growing too, and an index may have to be built.
  const std::int64_t share = spare / (std::int64_t{2} * all.segment.rank_count());
  if (share < kSmallestGrowth) return false;
  const std::int64_t limit = charge + std::min(share, (factor - 1) * std::max(charge, setting));
  all.budget.growth = limit - setting;
  if (all.tuning.unexpected_limit_given)
    all.budget.growth = std::min<std::int64_t>(limit - setting, 0);
  return true;
}

void shrink_budget() noexcept {
  Budget& budget = engine().budget;
  budget.growth = std::min(budget.growth, budget.charge - 1 - engine().tuning.unexpected_limit);
}

Allowance first_allowance(bool own_job) noexcept {
  const std::int64_t share = kFirstGrants / engine().job.size;
  const std::int64_t grant =
      std::clamp(own_job ? share : share / 16, kSmallestGrant, kLargestFirstGrant);
  return {grant, grant};
}

bool may_send_eagerly(Vc& peer) noexcept {
  Allowance& allowance = peer.allowance;
  if (allowance.any()) return true;
  // What the last message overdrew is forgiven, so that any grant lets the next one go.
  allowance.left = std::exchange(allowance.reserve, 0);
  if (allowance.asking == Allowance::Asking::no) allowance.asking = Allowance::Asking::due;
  return allowance.any();
}

bool overfills_budget(const Vc& peer) noexcept {
  return engine().budget.charge > budget_limit() && peer.unexpected_eager != 0;
}

std::int64_t grant_for(Vc& peer) noexcept {
  Budget& budget = engine().budget;
  const std::int64_t room = budget_limit() - budget.charge;
  if (room < 0) return overfills_budget(peer) ? 0 : kSmallestGrant;
  if (!std::exchange(peer.ever_asked, true)) ++budget.asking_peers;
  return std::clamp(room / (kGrantsInBudget * budget.asking_peers), kSmallestGrant, kLargestGrant);
}

void handle_grant(Vc& peer, std::uint64_t bytes) noexcept {
  Allowance& allowance = peer.allowance;
  allowance.asking = Allowance::Asking::no;
  allowance.reserve = static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, kLargestGrant));
  if (bytes != 0 || allowance.any()) return;
  for (Request& send : peer.backlog) {
    if (packet_of(send.packet) == kEager) turn_into_offer(send);
  }
}

}  // namespace tern::ch3
