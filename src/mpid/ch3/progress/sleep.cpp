#include "mpid/ch3/progress/sleep.hpp"

#include "mpid/ch3/progress/absence.hpp"
#include "mpid/ch3/progress/followers.hpp"
#include "mpid/ch3/progress/pass.hpp"
#include "mpid/ch3/protocol/joint_copy.hpp"

namespace tern::ch3 {

namespace {

enum : std::size_t { kDoorbell, kLifeline, kQuestions };

// Output that waits for a connection to be made gets no wake-up.
bool must_retry_soon(Vci& first) noexcept {
  for (const Vc& vc : first.busy_vcs) {
    if (!vc.connected() && !vc.resolving) return true;
  }
  return first.device.doorbell.unreachable();
}

// Says whether there is a sign of work.
bool block(Device& device, Nanoseconds deadline) {
  Vci& first = *device.vcis[0];
  std::vector<pollfd> watched{{device.doorbell.descriptor(), POLLIN, 0},
                              {device.launcher.lifeline(), POLLIN, 0},
                              {device.launcher.questions(), POLLIN, 0}};
  const Nanoseconds timeout =
      std::min({prepare_for_sleep(device, watched), device.tuning.sleep_timeout,
                std::max<Nanoseconds>(deadline - now(), 0)});

  const timespec limit{timeout / kSecond, timeout % kSecond};
  int ready = 0;
  device.sleeper.asleep = true;
  device.locks.watch(kLibrary, 1);
  device.watch.pause(true);
  {
    const Released released(device.locks, Released::Waiters::leave);
    ready = ppoll(watched.data(), watched.size(), &limit, nullptr);
  }
  device.watch.pause(false);
  device.locks.watch(kLibrary, -1);
  const bool woken_by_thread = !device.sleeper.asleep.exchange(false);

  if (watched[kLifeline].revents != 0) {
    warn("rank {} ends because its launcher has gone", device.job.rank);
    _exit(1);
  }
  if (watched[kQuestions].revents != 0) device.inquiry.next_look = 0;
  const bool rung = watched[kDoorbell].revents != 0;
  if (rung) device.doorbell.drain();
  const bool only_rung = rung && ready == 1;
  return (!only_rung && poll_sockets(first, now())) || woken_by_thread;
}

// From the announcement of a sleep to its end.
class Sleeping {
 public:
  explicit Sleeping(Vci& vci) noexcept : vci_(vci) {
    vci.device.sleeper.present = true;
    vci.device.doorbell.announce_sleep();
    sweep();
  }
  Sleeping(const Sleeping&) = delete;
  Sleeping& operator=(const Sleeping&) = delete;
  ~Sleeping() {
    vci_.cpu_watch.note_cpu();
    vci_.device.doorbell.announce_awake();
    vci_.device.sleeper.present = false;
    vci_.next_visit = 0;
    sweep();
    wake_all(vci_.device, Role::resting_poller);
  }

 private:
  void sweep() const noexcept {
    vci_.device.for_each_vci([](Vci& each) { each.receivers.sweep(); });
  }

  Vci& vci_;
};

bool last_look_finds_work(Device& device) noexcept {
  device.sleeper.deadline = kNever;
  device.sleeper.looking = true;
  bool work = make_passes(device);
  device.sleeper.looking = false;
  device.for_each_vci([&](Vci& each) {
    work |= take_from_absent_sender(each, kNever) || wake_satisfied_followers(each);
    if (each.unanswered.empty()) return;
    device.sleeper.deadline = std::min(device.sleeper.deadline, summon_neighbors(each, now()));
  });
  return work;
}

}  // namespace

Nanoseconds prepare_for_sleep(Device& device, std::vector<pollfd>& watched) {
  Vci& first = *device.vcis[0];
  Nanoseconds timeout = must_retry_soon(first) ? kMillisecond : kNever;
  watched.push_back({first.links->descriptor(), POLLIN, 0});
  for (auto& entry : first.netmods.entries()) {
    const netmod::Netmod::Sleep terms = entry.netmod->arm();
    watched.push_back({terms.descriptor, POLLIN, 0});
    if (terms.timeout_ms >= 0) timeout = std::min(timeout, terms.timeout_ms * kMillisecond);
  }
  for (const WakingDescriptor& each : device.sleeper.descriptors) watched.push_back(each.wanted);
  return timeout;
}

bool sleep_unless(Vci& vci, const Condition& condition, Nanoseconds deadline) {
  Device& device = vci.device;
  const Holding library(device.locks, kLibrary);
  if (device.sleeper.present) {
    if (condition() || wake_satisfied_followers(vci)) return true;
    follow(vci, Role::resting_poller, condition, deadline);
    return false;
  }
  const Sleeping sleeping(vci);
  return last_look_finds_work(device) || condition() ||
         block(device, std::min(deadline, device.sleeper.deadline));
}

}  // namespace tern::ch3
