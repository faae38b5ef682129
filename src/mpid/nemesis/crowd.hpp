// Whether the ranks on this host outnumber the CPUs that they may use.
#pragma once

#include <sched.h>

#include "mpid/nemesis/segment.hpp"

namespace tern::nemesis {

class Crowd {
 public:
  // Adds this rank's CPUs to the host's.
  explicit Crowd(const Segment& segment);

  // Counts only ranks that are awake, and that many awake processes of other jobs.
  [[nodiscard]] bool crowded(int others) const noexcept { return awake() + others > usable_cpus(); }
  // Yielding is no help against a cgroup's quota: only sleeping saves it.
  [[nodiscard]] bool over_quota() const noexcept { return awake() > quota_; }

  // Tells the other ranks which CPU this one is on, and returns it.
  int note_cpu() noexcept;
  // The kernel likes to wake a process on its waker's CPU, and is slow to part two that keep
  // yielding to each other. If an awake rank shares this one's CPU, moves to a free one.
  // `others` has the CPUs of awake processes of other jobs.
  void step_aside(cpu_set_t others) noexcept;

  // This rank will use no more CPU time on the job's communication.
  void leave() noexcept {
    ++host_.resting;
    segment_.state(segment_.own_rank()).cpu_plus_one = 0;
  }
  void rejoin() noexcept { --host_.resting; }

 private:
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

}  // namespace tern::nemesis
