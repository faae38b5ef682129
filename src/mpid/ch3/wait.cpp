// The wait primitive: spin, then yield, then sleep.

#include <sched.h>

#include "mpid/ch3/crowding.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/followers.hpp"
#include "mpid/ch3/inquiry.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/sleep.hpp"
#include "mpid/ch3/socket_polls.hpp"
#include "mpid/ch3/stall.hpp"
#include "mpid/ch3/transfer.hpp"
#include "util/cpu.hpp"

namespace tern::ch3 {
namespace {

// After this many empty passes, sockets that requests wait on are polled on every pass.
constexpr int kPassesBeforeSockets = 16;
constexpr int kPassesPerClockRead = 32;
// Even with a CPU for every rank, the one awaited may be queued behind this one.
constexpr Nanoseconds kSpinBeforeYield = 30 * kMicrosecond;

// The same where other threads of this process wait too, and may be queued behind this one.
constexpr int kPassesAmongThreads = 128;

bool thread_polling = false;

// What a waiter does between passes that found nothing.
class Idleness {
 public:
  explicit Idleness(Waiter& waiter) noexcept : waiter_(waiter) {}

  void end() noexcept {
    passes_ = 0;
    since_ = 0;
  }
  [[nodiscard]] bool lasting() const noexcept { return passes_ >= kPassesBeforeSockets; }

  // False once the deadline has passed.
  bool pass_time(const Condition& condition, Nanoseconds deadline) {
    if (passes_++ == 0) yielding_ = crowded();
    if (!yielding_ && passes_ % kPassesPerClockRead != 0) {
      spin_pause();
      return true;
    }
    return pass_time_by_clock(condition, deadline);
  }

 private:
  [[gnu::noinline]] bool pass_time_by_clock(const Condition& condition, Nanoseconds deadline) {
    const Engine& all = engine();
    const Nanoseconds time = now();
    if (time >= deadline) return false;
    attend_to_launcher(waiter_, time);
    const Nanoseconds wake = std::min(deadline, attend_to_stall(waiter_, time));
    if (since_ == 0) since_ = time;
    const Nanoseconds idle = time - since_;
    const Nanoseconds patience = all.crowd.over_quota()
                                     ? std::min(kSpinBeforeYield, all.tuning.spin_time)
                                     : all.tuning.spin_time;
    if (idle >= patience) {
      if (sleep_unless([&] { return wake_satisfied_followers() || condition(); }, wake)) end();
    } else if (yielding_ || idle >= kSpinBeforeYield ||
               (waiting_threads > 1 && passes_ >= kPassesAmongThreads)) {
      if (!std::exchange(yielding_, true)) spread_out();
      if (poll_sockets_if_stale(time)) return end(), true;
      {
        const Unlocked unlocked(Unlocked::Quietly{});
        sched_yield();
      }
      after_yield(time);
    }
    return true;
  }

  Waiter& waiter_;
  long passes_ = 0;
  Nanoseconds since_ = 0;
  bool yielding_ = false;
};

// `source`, if not null, is a peer that only a socket brings news from.
template <class Predicate>
bool poll_until(const Predicate& holds, Nanoseconds deadline, Vc* source, Waiter& waiter) {
  for (Idleness idleness(waiter);;) {
    bool happened = progress();
    if (holds()) return true;
    const bool heard = source != nullptr
                           ? engine().network.poll_for(source)
                           : (idleness.lasting() || !engine().may_spin) && poll_awaited_sockets();
    // The next pass would poll again first, and so put a system call before a task's answer.
    if (heard) advance_tasks();
    happened |= heard;
    if (happened && holds()) return true;
    if (detail::locking) {
      wake_satisfied_followers();
      if (lock_contended()) const Unlocked let_others_in(Unlocked::Quietly{});
    }
    if (happened) {
      idleness.end();
      if (deadline != kNever && now() >= deadline) return holds();
    } else if (!idleness.pass_time(holds, deadline)) {
      return holds();
    }
  }
}

// The polling thread may have no CPU, so a thread looks for itself for a moment before it follows.
bool poll_briefly(const Condition& holds) {
  for (int idle = 0; idle < kPassesAmongThreads && engine().may_spin && !lock_contended(); ++idle) {
    if (progress()) idle = 0;
    if (holds()) return true;
    spin_pause();
  }
  return false;
}

[[gnu::noinline]] bool wait_among_threads(const Condition& holds, Nanoseconds deadline, Vc* source,
                                          Waiter& waiter) {
  bool held = thread_polling && source == nullptr && poll_briefly(holds);
  const WaitingThread listed(waiter);
  ++waiting_threads;
  while (thread_polling && !held && (deadline == kNever || now() < deadline)) {
    attend_to_launcher(waiter, coarse_now());
    follow(holds, deadline);
    held = holds();
  }
  if (!thread_polling && !held) {
    thread_polling = true;
    held = poll_until(holds, deadline, source, waiter);
    thread_polling = false;
  }
  if (!thread_polling) wake_first_follower();
  --waiting_threads;
  return held;
}

template <class Predicate>
bool wait_for(const Predicate& holds, Nanoseconds deadline, Vc* source, Explainer explain) {
  if (holds()) {
    count_pass();
    return true;
  }
  Waiter waiter{explain};
  if (detail::locking) return wait_among_threads(holds, deadline, source, waiter);
  return poll_until(holds, deadline, source, waiter);
}

}  // namespace

bool wait_until(Condition condition, Explainer explain, Nanoseconds deadline) {
  return wait_for(condition, deadline, nullptr, explain);
}

bool wait_until(Condition condition, Nanoseconds deadline) {
  return wait_until(condition, kNoExplanation, deadline);
}

[[gnu::noinline]] void wait(Request& request, Explainer explain) {
  const bool by_socket = request.peer && request.peer->path == Path::network;
  const Ref<Vc> source = by_socket ? request.peer : nullptr;
  if (!detail::locking) request.cancellable = false;  // there is no other thread to do it
  wait_for([&] { return request.done; }, kNever, source.get(), explain);
}

void wait(Request& request) {
  wait(request, [&](Explanation& why) { why.awaits(request); });
}

bool wait_for_descriptor(int descriptor, short events, Nanoseconds deadline) {
  WakingDescriptor waking(descriptor, events);
  return wait_until([&] { return ::poll(&waking.wanted, 1, 0) > 0; }, deadline);
}

}  // namespace tern::ch3
