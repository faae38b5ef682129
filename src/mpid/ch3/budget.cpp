#include "mpid/ch3/budget.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/outbound.hpp"

namespace tern::ch3 {
namespace {

// A sender holds at most two grants. Together the senders hold a few times kFirstGrants at the
// start, and then a fraction of the budget.
constexpr std::int64_t kFirstGrants = 4 << 20;
constexpr std::int64_t kSmallestGrant = 32 << 10;
constexpr std::int64_t kLargestFirstGrant = 512 << 10;
constexpr std::int64_t kLargestGrant = 4 << 20;
constexpr std::int64_t kGrantsInBudget = 8;

}  // namespace

Allowance first_allowance(bool own_job) noexcept {
  const std::int64_t share = kFirstGrants / engine().job.size;
  const std::int64_t grant =
      std::clamp(own_job ? share : share / 16, kSmallestGrant, kLargestFirstGrant);
  return {grant, grant};
}

bool may_send_eagerly(Peer& peer) noexcept {
  Allowance& allowance = peer.allowance;
  if (allowance.any()) return true;
  // What the last message overdrew is forgiven, so that any grant lets the next one go.
  allowance.left = std::exchange(allowance.reserve, 0);
  if (allowance.asking == Allowance::Asking::no) allowance.asking = Allowance::Asking::due;
  return allowance.any();
}

bool overfills_budget(const Peer& peer) noexcept {
  return engine().unexpected_charge > engine().tuning.unexpected_limit &&
         peer.unexpected_eager != 0;
}

std::int64_t grant_for(Peer& peer) noexcept {
  Engine& all = engine();
  const std::int64_t budget = all.tuning.unexpected_limit;
  if (all.unexpected_charge > budget) return overfills_budget(peer) ? 0 : kSmallestGrant;
  if (!std::exchange(peer.ever_asked, true)) ++all.asking_peers;
  return std::clamp(budget / (kGrantsInBudget * all.asking_peers), kSmallestGrant, kLargestGrant);
}

void handle_grant(Peer& peer, std::uint64_t bytes) noexcept {
  Allowance& allowance = peer.allowance;
  allowance.asking = Allowance::Asking::no;
  allowance.reserve = static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, kLargestGrant));
  if (bytes != 0 || allowance.any()) return;
  for (Request& send : peer.backlog) {
    if (packet_of(send.packet) == kEager) turn_into_offer(send);
  }
}

}  // namespace tern::ch3
