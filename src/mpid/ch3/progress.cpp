// One pass of progress, and the clock that keeps long polling periods from delaying first contact.

#include "mpid/ch3/progress.hpp"

#include <sched.h>

#include "mpid/ch3/crowding.hpp"
#include "mpid/ch3/drain.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/failure.hpp"
#include "mpid/ch3/inquiry.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/socket_polls.hpp"
#include "mpid/ch3/stall.hpp"

namespace tern::ch3 {
namespace {

// A program that makes few calls gets its clock read after few of them.
constexpr Nanoseconds kSlowPace = 10 * kMillisecond;
constexpr std::int64_t kSlowCountdown = 4;

bool move_traffic() noexcept {
  bool happened = poll_shared_memory();
  if (!engine().busy_peers.empty()) happened |= push_busy_peers();
  if (!engine().tasks.empty()) happened |= advance_tasks();
  return happened;
}

[[gnu::noinline]] bool end_countdown() noexcept {
  Engine& all = engine();
  const Nanoseconds time = coarse_now();
  const bool slow = time - std::exchange(all.last_countdown, time) > kSlowPace;
  const bool attentive = time < all.attentive_until;
  bool happened = all.netmods.poll_due(slow || attentive ? kSlowCountdown
                                                         : nemesis::PollList::kLongestCountdown);
  all.doorbell.consider_going_fast();
  all.cpu_watch.note_cpu();
  attend_to_launcher_in_passing(time);
  if (attentive || time - all.last_socket_poll >= all.tuning.busy_poll_interval) {
    all.inlets.cool();
    happened |= poll_sockets(time);
    // First contact takes several polls, which must not each wait for a slow countdown.
    if (happened && slow && !attentive) all.attentive_until = time + kSlowPace;
  }
  return happened;
}

[[gnu::noinline]] void end_countdown_outside_pass() noexcept {
  end_countdown();
  move_traffic();
}

}  // namespace

bool advance_tasks() noexcept {
  Engine& all = engine();
  if (all.inside_task) return false;  // a user's reduction has called MPI
  all.inside_task = true;
  const ActivityScope unlabelled(Activity::unlabelled);
  bool advanced = false;
  for (Task& task : all.tasks) advanced |= task.advance();
  all.inside_task = false;
  return advanced;
}

void Task::start_task() noexcept {
  first_seen = 0;
  engine().tasks.push_back(*this);
}

List<Task, Task>& running_tasks() noexcept { return engine().tasks; }

void expect_from(Request& receive, const Vc* source) noexcept {
  const bool by_socket = source != nullptr
                             ? source->path > Path::segment && !source->shm_receiver.ring.attached()
                             : engine().placement.may_span_nodes() ||
                                   !receive.context->destinations().within_own_job();
  if (by_socket) engine().netmod_waits.begin(receive);
}

bool poll_sockets(Nanoseconds time) noexcept {
  Engine& all = engine();
  all.last_socket_poll = time;
  all.inlets.sweep();
  const bool happened = all.network.poll_everything();
  if (time >= all.next_watch) {
    all.next_watch = time + all.tuning.peer_timeout / 3;
    watch_awaited_peers();
  }
  return happened;
}

bool poll_sockets_if_stale(Nanoseconds time) noexcept {
  return time - engine().last_socket_poll >= engine().tuning.test_poll_interval &&
         poll_sockets(time);
}

bool poll_awaited_sockets() noexcept {
  const NetmodWaits& waits = engine().netmod_waits;
  return waits.count != 0 && engine().network.poll_for(waits.likeliest_source());
}

bool progress() noexcept {
  const bool happened = engine().netmods.count_pass() && end_countdown();
  return move_traffic() || happened;
}

bool progress_fully() noexcept {
  const bool happened = poll_sockets(now());
  return move_traffic() || happened;
}

void count_pass() noexcept {
  if (engine().netmods.count_pass()) [[unlikely]] {
    end_countdown_outside_pass();
  }
}

[[gnu::noinline]] void found_nothing() noexcept { found_nothing(kNoExplanation); }

void found_nothing(Explainer explain) noexcept {
  const Nanoseconds time = now();
  Waiter tester{explain, true};
  attend_to_launcher(tester, time);
  attend_to_stall(tester, time);
  const Nanoseconds polled = engine().last_socket_poll;
  if (poll_sockets_if_stale(time) || poll_awaited_sockets()) {
    move_traffic();
    return;
  }
  const bool polled_now = engine().last_socket_poll != polled;
  if (crowded() || (polled_now && (detail::locking || outnumbered()))) {
    {
      const Unlocked unlocked;
      sched_yield();
    }
    after_yield(time);
  }
}

}  // namespace tern::ch3
