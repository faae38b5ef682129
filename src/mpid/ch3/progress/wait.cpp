#include "mpid/ch3/progress/wait.hpp"

#include "mpid/ch3/progress/absence.hpp"
#include "mpid/ch3/progress/crowding.hpp"
#include "mpid/ch3/progress/followers.hpp"
#include "mpid/ch3/progress/network.hpp"
#include "mpid/ch3/progress/pass.hpp"
#include "mpid/ch3/progress/review.hpp"
#include "mpid/ch3/progress/sleep.hpp"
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
// A thread that is busy on its own channel visits this one, but may stop at any time.
constexpr Nanoseconds kRestBesideBusyThread = kMillisecond;

// What a waiter does between passes that found nothing.
class Idleness {
 public:
  Idleness(Vci& vci, Waiter& waiter) noexcept : vci_(vci), waiter_(waiter) {}

  void end() noexcept {
    passes_ = 0;
    since_ = 0;
  }
  [[nodiscard]] bool lasting() const noexcept { return passes_ >= kPassesBeforeSockets; }

  // False once the deadline has passed.
  bool pass_time(const Condition& condition, Nanoseconds deadline) {
    if (passes_++ == 0) {
      yielding_ = vci_.crowded();
      trying_ = yielding_ && vci_.other_threads() != 0 && vci_.spin_record.worth_trying();
      yielding_ &= !trying_;
    }
    if (!yielding_ && passes_ % kPassesPerClockRead != 0) {
      spin_pause();
      return true;
    }
    return pass_time_by_clock(condition, deadline);
  }

 private:
  [[gnu::noinline]] bool pass_time_by_clock(const Condition& condition, Nanoseconds deadline) {
    const Tuning& tuning = vci_.device.tuning;
    const Nanoseconds time = now();
    if (time >= deadline) return false;
    if (since_ == 0) since_ = time;
    const Nanoseconds idle = time - since_;
    const Nanoseconds patience = vci_.device.oversubscription.over_quota()
                                     ? std::min(kSpinBeforeYield, tuning.spin_time)
                                     : tuning.spin_time;
    if (mind_absence(vci_, time)) return end(), true;
    if (idle >= patience) return rest(condition, deadline, time), true;
    review_if_due(vci_, waiter_, time);
    if (vci_.device.locks.several_open()) {
      attend(vci_, time);
      const Nanoseconds interval =
          yielding_ ? tuning.test_poll_interval : tuning.busy_poll_interval;
      if (visit_other_channels(vci_, time, interval)) return end(), true;
    }
    if (yielding_ || idle >= kSpinBeforeYield ||
        ((trying_ || vci_.waiters.count > 1) && passes_ >= kPassesAmongThreads)) {
      if (std::exchange(trying_, false)) vci_.spin_record.note_failure();
      if (!std::exchange(yielding_, true)) spread_out(vci_);
      if (poll_sockets_if_stale(vci_, time)) return end(), true;
      yield(vci_, Released::Waiters::leave, time);
    }
    return true;
  }

  // Asleep, a process is woken by every message, and so would take the busy thread's channel.
  void rest(const Condition& condition, Nanoseconds deadline, Nanoseconds time) {
    Device& device = vci_.device;
    stop_attending(vci_);
    bool beside_busy_thread = false;
    device.for_each_vci(
        [&](Vci& each) { beside_busy_thread |= another_thread_attends(each, time); });
    if (!beside_busy_thread) {
      const Nanoseconds wake = std::min(deadline, review(device, waiter_, time));
      if (sleep_unless(vci_, condition, wake)) end();
      return;
    }
    review_if_due(vci_, waiter_, time);
    if (poll_sockets_if_stale(vci_, time) || wake_satisfied_followers(vci_)) return end();
    if (condition()) return;
    follow(vci_, Role::resting_poller, condition, std::min(deadline, time + kRestBesideBusyThread));
  }

  Vci& vci_;
  Waiter& waiter_;
  long passes_ = 0;
  Nanoseconds since_ = 0;
  bool yielding_ = false;
  bool trying_ = false;  // a short spin, though the host is crowded
};

// What a thread has put off must not wait as long as it may.
void destroy_doomed(Locks& locks) noexcept {
  if (this_thread.doomed != nullptr) const Holding library(locks, kLibrary);
}

// `source`, if not null, is a process that only a socket brings news from.
template <bool kAmongThreads, class Predicate>
bool poll_until(Vci& vci, const Predicate& holds, Nanoseconds deadline, Vc* source,
                Waiter& waiter) {
  if (vci.device.watch.covers(vci.number)) note_work(vci);
  for (Idleness idleness(vci, waiter);;) {
    bool happened = kAmongThreads ? make_passes(vci.device) : make_pass(vci);
    if (holds()) return true;
    const bool heard = source != nullptr
                           ? vci.device.network->poll_for(source)
                           : (idleness.lasting() || !vci.may_spin) && poll_awaited_sockets(vci);
    // The next pass would poll again first, and so put a system call before a task's answer.
    if (heard) advance_tasks(vci);
    happened |= heard;
    if (happened && holds()) return true;
    if constexpr (kAmongThreads) {
      Device& device = vci.device;
      device.for_each_vci(wake_satisfied_followers, this_thread.wanted);
      if (happened) wake_sleeper(device);
      destroy_doomed(device.locks);
      if (device.locks.contended())
        const Released others_in(device.locks, Released::Waiters::leave);
    }
    if (happened) {
      // Such passes may be long, and the countdown with them.
      if (vci.device.watch.has_short_period()) mind_absence(vci, now());
      idleness.end();
      if (deadline != kNever && now() >= deadline) return holds();
    } else if (!idleness.pass_time(holds, deadline)) {
      return holds();
    }
  }
}

// The polling thread may have no CPU, so a thread looks for itself for a moment before it follows.
bool poll_briefly(Vci& vci, const Condition& holds) {
  for (int idle = 0; idle < kPassesAmongThreads && vci.may_spin && !vci.device.locks.contended();
       ++idle) {
    if (make_pass(vci)) idle = 0;
    if (holds()) return true;
    spin_pause();
  }
  return false;
}

// While it lasts, whoever reviews the waits speaks for this one too.
class ListedWait : WaitingThread {
 public:
  ListedWait(Vci& vci, Waiter& waiter) noexcept : WaitingThread{{}, &waiter}, vci_(vci) {
    if (vci.device.on_progress_thread()) return;
    vci.waiters.threads.push_back(*this);
    ++vci.waiters.count;
  }
  ListedWait(const ListedWait&) = delete;
  ListedWait& operator=(const ListedWait&) = delete;
  ~ListedWait() {
    if (!linked()) return;
    unlink();
    --vci_.waiters.count;
  }

 private:
  Vci& vci_;
};

// The channel's poller, while it lasts. Whoever leaves the channel without one calls the next.
class Polling {
 public:
  explicit Polling(Vci& vci) noexcept : vci_(vci) {}
  Polling(const Polling&) = delete;
  Polling& operator=(const Polling&) = delete;
  ~Polling() {
    if (begun_) vci_.waiters.one_polls = false;
    if (!vci_.waiters.one_polls) wake_first_follower(vci_);
  }
  void begin() noexcept { begun_ = !std::exchange(vci_.waiters.one_polls, true); }

 private:
  Vci& vci_;
  bool begun_ = false;
};

[[gnu::noinline]] bool wait_among_threads(Device& device, const Condition& holds,
                                          Nanoseconds deadline, Vc* source, Waiter& waiter) {
  Vci& vci = home_vci(device);
  // A wait on several channels polls them for itself.
  const auto has_poller = [&] {
    return vci.waiters.one_polls && std::has_single_bit(this_thread.wanted & device.locks.open());
  };
  Polling polling(vci);
  if (has_poller() && source == nullptr && poll_briefly(vci, holds)) return true;
  const ListedWait listed(vci, waiter);
  tell_waiters(vci);
  while (has_poller()) {
    answer_if_asked(device, waiter);
    destroy_doomed(device.locks);
    if (holds()) return true;
    if (deadline != kNever && now() >= deadline) return false;
    if (has_poller()) follow(vci, Role::follower, holds, deadline);
  }
  polling.begin();
  return poll_until<true>(vci, holds, deadline, source, waiter);
}

}  // namespace

bool await(Device& device, const Condition& condition, Explainer explain, Nanoseconds deadline) {
  if (condition()) {
    count_pass(home_vci(device));
    return true;
  }
  Waiter waiter{explain};
  if (this_thread.wanted != 0) {
    return wait_among_threads(device, condition, deadline, nullptr, waiter);
  }
  return poll_until<false>(*device.vcis[0], condition, deadline, nullptr, waiter);
}

void await(Device& device, Request& request, Explainer explain, Nanoseconds deadline) {
  if (request.done) return count_pass(home_vci(device));
  const bool by_socket = request.vc && request.vc->path == Path::network;
  const Ref<Vc> source = by_socket ? request.vc : nullptr;
  if (!device.threaded) request.cancellable = false;  // there is no other thread to do it
  const auto done = [&] { return request.done; };
  Waiter waiter{explain};
  if (this_thread.wanted == 0) {
    poll_until<false>(*device.vcis[0], done, deadline, source.get(), waiter);
    return;
  }
  const Holding holding(device.locks, request.locks);
  wait_among_threads(device, done, deadline, source.get(), waiter);
}

}  // namespace tern::ch3
