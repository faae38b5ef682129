// Whether the ranks on this host outnumber the CPUs that they may use.
#pragma once

#include <sched.h>

#include "mpid/nemesis/segment.hpp"
#include "util/clock.hpp"

namespace tern::nemesis {

// Any thread may call it.
class Oversubscription {
 public:
  // Adds this rank's CPUs to the host's.
  explicit Oversubscription(const Segment& segment);

  // Counts only ranks that are awake, and that many awake processes of other jobs.
  [[nodiscard]] bool outnumbered(int others) const noexcept {
    return awake() + others > usable_cpus();
  }
  // Yielding is no help against a cgroup's quota: only sleeping saves it.
  [[nodiscard]] bool over_quota() const noexcept { return awake() > quota_; }

  // Tells the other ranks that this one is in MPI and on which CPU, and returns it.
  int note_cpu() const noexcept;
  [[nodiscard]] int cpu_of(int rank) const noexcept {
    return segment_.state(rank).cpu_plus_one.load(std::memory_order_relaxed) - 1;  // a hint
  }
  // The kernel likes to wake a process on its waker's CPU, and is slow to part those that keep
  // yielding to each other. This moves to another CPU if that evens the awake ranks out.
  // `others` has the CPUs of awake processes of other jobs; `count_runnable` is for the whole host.
  // False if it found other programs running, which is slow to learn.
  bool spread_out(const cpu_set_t& others, int (*count_runnable)()) const noexcept;
  // The more ranks there are, the less often each needs to try.
  [[nodiscard]] Nanoseconds look_interval() const noexcept {
    return 100 * kMicrosecond * rank_count_;
  }

  // This rank will use no more CPU time on the job's communication.
  void leave() const noexcept {
    segment_.state(segment_.own_rank()).cpu_plus_one = 0;
    segment_.count_as_resting(segment_.own_rank());
  }
  void rejoin() const noexcept { segment_.count_as_awake(segment_.own_rank()); }

 private:
  void settle_on(int cpu) const noexcept;
  // Relaxed: these are hints, and order nothing.
  [[nodiscard]] int awake() const noexcept {
    return rank_count_ - host_.resting.load(std::memory_order_relaxed);
  }
  [[nodiscard]] int usable_cpus() const noexcept {
    return std::min(quota_, host_.cpu_count.load(std::memory_order_relaxed));
  }

  const Segment& segment_;
  HostState& host_;
  int rank_count_;
  int quota_;
};

// What the waits on one channel learn about their CPU.
class CpuWatch {
 public:
  explicit CpuWatch(const Oversubscription& host) noexcept : host_(host) {}

  // A rank that is blocked outside MPI counts as awake, so the kernel has the last word: this holds
  // while this thread's yields give its CPU to no one.
  [[nodiscard]] bool has_cpu_to_itself() const noexcept { return alone_; }
  void note_yield() noexcept;

  // As Oversubscription::note_cpu, but silent while nothing has changed for this channel, so that
  // threads on different CPUs do not keep overwriting each other.
  int note_cpu() noexcept;

  bool time_to_spread(Nanoseconds time) noexcept {
    if (time < next_look_) return false;
    next_look_ = time + host_.look_interval();
    return true;
  }
  void spread_out(const cpu_set_t& others, int (*count_runnable)()) noexcept {
    if (!host_.spread_out(others, count_runnable)) next_look_ += 10 * host_.look_interval();
  }

 private:
  const Oversubscription& host_;
  int noted_cpu_ = -1;
  Nanoseconds noted_at_ = 0;
  bool alone_ = false;
  Nanoseconds next_look_ = 0;
  unsigned yields_ = 0;
  long switches_ = 0;  // away from this thread, at the last look
};

}  // namespace tern::nemesis
