#include "mpid/ch3/progress/absence.hpp"

#include "mpid/ch3/progress/poll.hpp"
#include "mpid/ch3/protocol/joint_copy.hpp"

namespace tern::ch3 {

bool has_work(Vci& vci) noexcept {
  if (!vci.unanswered.empty() || !vci.busy_vcs.empty() || vci.has_joint_copies() ||
      !vci.tasks.empty() || vci.requests.netmod_waits.count != 0 || vci.requests.ring_waits != 0 ||
      vci.windows_to_serve != 0) {
    return true;
  }
  return std::ranges::any_of(vci.netmods.entries(), [](const nemesis::PollList::Entry& entry) {
    return entry.activity == netmod::Activity::sending;
  });
}

bool has_remote_peers(Vci& first) noexcept {
  return first.device.placement.may_span_nodes() || first.links->any() ||
         std::ranges::any_of(first.netmods.entries(), [](const nemesis::PollList::Entry& entry) {
           return entry.activity != netmod::Activity::idle;
         });
}

Nanoseconds summon_neighbors(Vci& vci, Nanoseconds time) noexcept {
  Nanoseconds next = kNever;
  for (Vc& vc : vci.unanswered) {
    const Nanoseconds patience = vci.device.doorbell.patience_of(vc.host_rank);
    if (vc.silent_since == 0) vc.silent_since = time;
    if (patience != 0 && time != kNever && time - vc.silent_since < patience) {
      next = std::min(next, vc.silent_since + patience);
      continue;
    }
    // Once is enough: it then looks until it has read all that is there. So does a new helper.
    vc.Link<Unanswered>::unlink();
    if (patience != 0) vci.device.doorbell.summon(vc.host_rank, vci.number);
  }
  return next;
}

bool mind_absence(Vci& vci, Nanoseconds time) noexcept {
  bool happened = take_from_absent_sender(vci, time);
  summon_neighbors(vci, time);
  Watch& watch = vci.device.watch;
  const ChannelSet channel = only_channel(vci.number);
  // Relaxed: a hint, which the write confirms.
  if (includes(watch.summoned.load(std::memory_order_relaxed), channel)) {
    watch.summoned &= ~channel;
    happened |= catch_up_with_shared_memory(vci);
  }
  if (watch.covers(vci.number) && !has_work(vci)) watch.cover(vci.number, false);
  if (watch.needs_renewal(time)) watch.renew();
  return happened;
}

}  // namespace tern::ch3
