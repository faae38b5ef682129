// Progress and waiting, as the layers above the device see them. Each works on the channels that
// the call holds, visits the others now and then, and may let other threads in.
#pragma once

#include "mpid/ch3/instance.hpp"
#include "mpid/ch3/progress/pass.hpp"
#include "mpid/ch3/progress/testing.hpp"
#include "mpid/ch3/progress/wait.hpp"

namespace tern::ch3 {

inline Vci& home_channel() noexcept {
  return instance.early.locks.several_open() ? home_vci(device()) : device().first;
}

// One pass over shared memory, the netmods that are due, and the tasks. Says whether anything
// happened.
bool progress() noexcept;
// A pass that looks everywhere, due or not.
inline bool progress_fully() noexcept { return make_full_passes(device()); }

// For a test or probe that found nothing after a pass.
[[gnu::noinline]] void found_nothing(Explainer explain = kNoExplanation) noexcept;

// The whole of a test or probe: makes progress without waiting, and says whether it then holds.
template <class Predicate>
bool holds_after_progress(const Predicate& holds, Explainer explain) {
  const bool moved = progress();
  if (holds()) return true;
  if (!moved && may_fail_quickly(home_channel())) return false;
  found_nothing(explain);
  return holds();
}

// For a call that succeeded without waiting.
inline void count_pass() noexcept { count_pass(home_channel()); }
// Whether another thread on this host wants this CPU, so that spinning is harmful.
inline bool crowded() noexcept { return home_vci(device()).crowded(); }

// Makes progress until the condition holds: spins, yields, then sleeps. A process that makes it
// true by a write to shared memory must then call notify(). False if the deadline passed first.
inline bool wait_until(Condition condition, Explainer explain, Nanoseconds deadline = kNever) {
  return await(device(), condition, explain, deadline);
}
inline bool wait_until(Condition condition, Nanoseconds deadline = kNever) {
  return wait_until(condition, kNoExplanation, deadline);
}
// Returns once the request is done; does not release it.
inline void wait(Request& request, Explainer explain) { await(device(), request, explain); }
void wait(Request& request);

// Makes progress until poll(2) reports one of `events`, or an error, on the descriptor. To wait
// on several, pass an epoll descriptor. False if the deadline passed first.
bool wait_for_descriptor(int descriptor, short events, Nanoseconds deadline = kNever);

// For a task that polls, or stays ready to watch the clock: a sleep after this pass ends by then.
inline void advance_tasks_at(Nanoseconds time) noexcept { advance_tasks_at(device(), time); }

// For any thread that has handed a task over to that channel.
void wake_for_tasks(Vci& vci) noexcept;
// For one of the program's that has done so, or has let go of the channel and may have kept another
// out. It does not wait for the channel.
void advance_tasks_if_handed_work(Vci& vci) noexcept;

// For a call that leaves a transfer or a window that neighbours may summon the helper thread for.
inline void keep_helper_ready() noexcept {
  if (device().helper.awaits_start()) [[unlikely]] {
    device().helper.start();
  }
}

// While it lasts, the helper thread listens for other nodes' messages whenever the program is away.
class ServingRemoteOrigins {
 public:
  explicit ServingRemoteOrigins(const Context& context) noexcept : vci_(context.vci()) {
    ++vci_.windows_to_serve;
    note_work(vci_);
  }
  ServingRemoteOrigins(const ServingRemoteOrigins&) = delete;
  ServingRemoteOrigins& operator=(const ServingRemoteOrigins&) = delete;
  ~ServingRemoteOrigins() {
    --vci_.windows_to_serve;
    note_work(vci_);
  }

 private:
  Vci& vci_;
};

// Before an error reaches the program: if a rank of this job has just been lost, gives the launcher
// time to end the job and name that rank.
void let_launcher_speak_first() noexcept;

}  // namespace tern::ch3
