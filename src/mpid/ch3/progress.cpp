#include "mpid/ch3/progress.hpp"

#include "mpid/ch3/lock.hpp"

namespace tern::ch3 {

void Task::start_task(const Context& context, Needs needs) noexcept {
  join(context.vci().tasks, needs);
  note_work(context.vci());
}

void Task::start_task() noexcept {
  join(device().first.tasks, Needs::library);
  note_work(device().first);
}

bool progress() noexcept { return make_passes(device()); }

void found_nothing(Explainer explain) noexcept { after_failed_test(home_vci(device()), explain); }

void wait(Request& request) {
  wait(request, [&](Explanation& why) { why.awaits(request); });
}

bool wait_for_descriptor(int descriptor, short events, Nanoseconds deadline) {
  struct Listed : WakingDescriptor {
    ~Listed() { unlink(); }
  } waking{{{}, {descriptor, events, 0}}};
  device().sleeper.descriptors.push_back(waking);
  return wait_until([&] { return ::poll(&waking.wanted, 1, 0) > 0; }, deadline);
}

// The holder may be about to sleep, and have had its last look.
void wake_for_tasks(Vci& vci) noexcept {
  nemesis::Waker(vci.device.segment, vci.device.doorbell, vci.device.segment.own_rank()).notify();
}

void advance_tasks_if_handed_work(Vci& vci) noexcept {
  if (!locks_in_use()) return;
  for (;;) {
    // Pairs with the store in Task::hand_over: either this thread sees that work, or that one
    // finds the channel free.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (!vci.tasks.any_handed_over()) return;
    const TryLocked locked(vci);
    if (!locked) return;
    advance_tasks(vci);
  }
}

void let_launcher_speak_first() noexcept {
  if (!instance.has_device()) return;
  const Nanoseconds end = device().head_start_ends;
  if (end == 0 || now() >= end) return;
  const timespec until{end / kSecond, end % kSecond};
  const Unlocked unlocked;
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
}

}  // namespace tern::ch3
