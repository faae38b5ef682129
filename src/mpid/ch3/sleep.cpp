#include "mpid/ch3/sleep.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/inquiry.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/socket_polls.hpp"

namespace tern::ch3 {
namespace {

constinit List<WakingDescriptor> waking_descriptors;
bool thread_asleep = false;
Nanoseconds task_deadline = kNever;

enum : std::size_t { kDoorbell, kLifeline, kQuestions };

// Output that waits for a connection to be made gets no wake-up.
bool must_retry_soon() noexcept {
  for (const Vc& peer : engine().busy_peers) {
    if (!peer.connected()) return true;
  }
  return engine().doorbell.unreachable();
}

// Says whether there is a sign of work.
bool block(Nanoseconds deadline) {
  Engine& all = engine();
  Nanoseconds timeout =
      std::min(all.tuning.sleep_timeout, std::max<Nanoseconds>(deadline - now(), 0));
  if (must_retry_soon()) timeout = std::min(timeout, kMillisecond);
  std::vector<pollfd> watched{{all.doorbell.descriptor(), POLLIN, 0},
                              {all.launcher.lifeline(), POLLIN, 0},
                              {all.launcher.questions(), POLLIN, 0},
                              {all.network.links.descriptor(), POLLIN, 0}};
  for (auto& entry : all.netmods.entries()) {
    const netmod::Netmod::Sleep terms = entry.netmod->arm();
    watched.push_back({terms.descriptor, POLLIN, 0});
    if (terms.timeout_ms >= 0) timeout = std::min(timeout, terms.timeout_ms * kMillisecond);
  }
  for (const WakingDescriptor& each : waking_descriptors) watched.push_back(each.wanted);

  const timespec limit{timeout / kSecond, timeout % kSecond};
  int ready = 0;
  {
    thread_asleep = true;
    const Unlocked unlocked(Unlocked::Quietly{});
    ready = ppoll(watched.data(), watched.size(), &limit, nullptr);
  }
  const bool woken_by_thread = !std::exchange(thread_asleep, false);
  if (watched[kLifeline].revents != 0) {
    warn("rank {} ends because its launcher has gone", all.job.rank);
    _exit(1);
  }
  if (watched[kQuestions].revents != 0) expect_question();
  const bool rung = watched[kDoorbell].revents != 0;
  if (rung) all.doorbell.drain();
  const bool only_rung = rung && ready == 1;
  return (!only_rung && poll_sockets(now())) || woken_by_thread;
}

}  // namespace

WakingDescriptor::WakingDescriptor(int descriptor, short events) noexcept
    : wanted{descriptor, events, 0} {
  waking_descriptors.push_back(*this);
}

bool sleep_unless(Condition wanted, Nanoseconds deadline) {
  Engine& all = engine();
  all.doorbell.announce_sleep();
  all.inlets.sweep();
  task_deadline = kNever;
  const bool work = progress() || wanted() || block(std::min(deadline, task_deadline));
  all.cpu_watch.note_cpu();
  all.doorbell.announce_awake();
  all.inlets.sweep();
  return work;
}

void advance_tasks_at(Nanoseconds time) noexcept { task_deadline = std::min(task_deadline, time); }

void wake_sleeping_thread() noexcept {
  if (!std::exchange(thread_asleep, false)) return;
  const Engine& all = engine();
  nemesis::Waker(all.segment, all.doorbell, all.segment.own_rank()).notify();
}

}  // namespace tern::ch3
