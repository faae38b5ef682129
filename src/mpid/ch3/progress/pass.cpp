#include "mpid/ch3/progress/pass.hpp"

#include "mpid/ch3/progress/absence.hpp"
#include "mpid/ch3/progress/followers.hpp"
#include "mpid/ch3/progress/network.hpp"
#include "mpid/ch3/progress/poll.hpp"
#include "mpid/ch3/progress/review.hpp"
#include "mpid/ch3/protocol/failure.hpp"
#include "mpid/ch3/protocol/joint_copy.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {

namespace {

// A program that makes few calls gets its clock read after few of them.
constexpr Nanoseconds kSlowPace = 10 * kMillisecond;
constexpr std::int64_t kSlowCountdown = 4;
// A thread that has not been seen on its channel for this long has left it to others.
constexpr Nanoseconds kAttendanceLasts = kMillisecond;
// Between visits that found nothing. They cost more where each takes a lock's word.
constexpr Nanoseconds kPauseOfSoleThread = 2 * kMicrosecond;
constexpr Nanoseconds kPauseAmongThreads = 30 * kMicrosecond;
constexpr int kMostPassesInVisit = 16;

void cool_if_due(Vci& vci, Nanoseconds time) noexcept {
  if (time - vci.last_cooling < vci.device.tuning.busy_poll_interval) return;
  vci.last_cooling = time;
  vci.receivers.cool();
}

bool visit(Vci& vci, Nanoseconds time, Nanoseconds socket_interval) noexcept {
  bool happened = time - vci.last_socket_poll >= socket_interval && poll_sockets(vci, time);
  if (vci.number == 0) {
    happened |= poll_awaited_sockets(vci) || vci.netmods.poll_connected();
    vci.device.doorbell.consider_going_fast();
  }
  cool_if_due(vci, time);
  if (socket_interval != kNever) look_for_reason(vci, time);
  vci.account.report_if_drifted();
  happened |= mind_absence(vci, time);
  for (int pass = 0; pass < kMostPassesInVisit && move_traffic(vci); ++pass) happened = true;
  if (happened) tell_waiters(vci);
  return happened;
}

[[gnu::noinline]] bool end_countdown(Vci& vci) noexcept {
  Device& device = vci.device;
  const Nanoseconds time = coarse_now();
  const bool slow = time - std::exchange(vci.last_countdown, time) > kSlowPace;
  const bool attentive = time < vci.attentive_until;
  const bool soon = slow || attentive || vci.visit_found_work;
  bool happened =
      vci.netmods.poll_due(soon ? kSlowCountdown : nemesis::PollList::kLongestCountdown);
  if (vci.number == 0) device.doorbell.consider_going_fast();
  vci.cpu_watch.note_cpu();
  review_in_passing(vci, time);
  happened |= mind_absence(vci, absence_matters(vci) ? now() : time);
  cool_if_due(vci, time);
  if (attentive || time - vci.last_socket_poll >= device.tuning.busy_poll_interval) {
    happened |= poll_sockets(vci, time);
    // First contact takes several polls, which must not each wait for a slow countdown.
    if (happened && slow && !attentive) vci.attentive_until = time + kSlowPace;
  }
  if (!device.locks.several_open()) return happened;
  const Nanoseconds precise = now();
  look_for_reason(vci, precise);
  attend(vci, precise);
  vci.account.report_if_drifted();
  return visit_other_channels(vci, precise, device.tuning.busy_poll_interval) || happened;
}

bool advance_each_task(Vci& vci) noexcept {
  if (std::exchange(vci.requests.inside_task, true)) return false;  // a user's reduction called MPI
  const ActivityLabel unlabelled(vci.device.tracer, Activity::unlabelled);
  const bool advanced = vci.tasks.advance_ready(
      this_thread.is_helper ? Task::Needs::library : Task::Needs::program_thread);
  note_work(vci);
  vci.requests.inside_task = false;
  return advanced;
}

}  // namespace

bool move_traffic(Vci& vci) noexcept {
  bool happened = poll_shared_memory(vci);
  if (!vci.busy_vcs.empty()) happened |= push_busy_vcs(vci);
  if (vci.has_joint_copies()) happened |= advance_joint_copies(vci);
  if (vci.tasks.any_due()) happened |= advance_tasks(vci);
  return happened;
}

bool advance_tasks(Vci& vci) noexcept {
  vci.tasks.wake_handed_over();
  if (this_thread.wanted == 0 || vci.tasks.needs_of_ready() == Task::Needs::channel) {
    return advance_each_task(vci);
  }
  const Holding library(vci.device.locks, kLibrary);
  if (!advance_each_task(vci)) return false;
  vci.device.for_each_vci(tell_waiters);
  return true;
}

bool poll_sockets(Vci& vci, Nanoseconds time) noexcept {
  vci.last_socket_poll = time;
  vci.receivers.sweep();
  if (vci.number != 0) return false;
  const bool happened = vci.device.network->poll_everything();
  if (time >= vci.next_watch) {
    vci.next_watch = time + vci.device.tuning.peer_timeout / 3;
    watch_awaited_processes(vci);
  }
  return happened;
}

bool poll_sockets_if_stale(Vci& vci, Nanoseconds time) noexcept {
  return time - vci.last_socket_poll >= vci.device.tuning.test_poll_interval &&
         poll_sockets(vci, time);
}

bool poll_awaited_sockets(Vci& vci) noexcept {
  const NetmodWaits& waits = vci.requests.netmod_waits;
  return waits.count != 0 && vci.device.network->poll_for(waits.likeliest_source());
}

bool make_pass(Vci& vci) noexcept {
  const bool happened = vci.netmods.count_pass() && end_countdown(vci);
  return move_traffic(vci) || happened;
}

bool make_passes(Device& device) noexcept {
  if (!device.locks.several_open()) return make_pass(*device.vcis[0]);
  bool happened = false;
  device.for_each_vci([&](Vci& vci) { happened |= make_pass(vci); }, this_thread.wanted);
  return happened;
}

bool make_full_passes(Device& device) noexcept {
  const Holding library(device.locks, kLibrary);
  const Nanoseconds time = now();
  bool happened = false;
  device.for_each_vci([&](Vci& vci) {
    const bool heard = poll_sockets(vci, time);
    if (!move_traffic(vci) && !heard) return;
    happened = true;
    tell_waiters(vci);
  });
  return happened;
}

void end_countdown_outside_pass(Vci& vci) noexcept {
  end_countdown(vci);
  move_traffic(vci);
}

// Relaxed, here and below: attendance is a hint, and orders nothing.
void attend(Vci& vci, Nanoseconds time) noexcept {
  Attendance& attendance = vci.attendance;
  // Others read this line, so it is written seldom.
  if (attendance.thread.load(std::memory_order_relaxed) == &this_thread &&
      time - attendance.time.load(std::memory_order_relaxed) < kAttendanceLasts / 4) {
    return;
  }
  attendance.thread.store(&this_thread, std::memory_order_relaxed);
  attendance.time.store(time, std::memory_order_relaxed);
}

void stop_attending(Vci& vci) noexcept {
  if (vci.attendance.thread.load(std::memory_order_relaxed) != &this_thread) return;
  vci.attendance.thread.store(nullptr, std::memory_order_relaxed);
}

bool another_thread_attends(const Vci& vci, Nanoseconds time) noexcept {
  const void* const thread = vci.attendance.thread.load(std::memory_order_relaxed);
  return thread != nullptr && thread != &this_thread &&
         time - vci.attendance.time.load(std::memory_order_relaxed) < kAttendanceLasts;
}

bool visit_other_channels(Vci& vci, Nanoseconds time, Nanoseconds socket_interval) noexcept {
  Locks& locks = vci.device.locks;
  if (!locks.several_open() || (time < vci.next_visit && !vci.visit_found_work)) return false;
  const bool sole = Locks::holds(kLibrary);
  bool happened = false;
  vci.device.for_each_vci([&](Vci& other) {
    if (&other == &vci || (!sole && another_thread_attends(other, time))) return;
    const Holding back_afterwards(locks, this_thread.wanted);
    if (locks.try_hold(other.number)) happened |= visit(other, time, socket_interval);
  });
  vci.visit_found_work = happened;
  vci.next_visit = time + (sole ? kPauseOfSoleThread : kPauseAmongThreads);
  return happened;
}

}  // namespace tern::ch3
