// Each of a job's ranks' share of this host: the CPUs that it may use, and its count of threads.
#pragma once

#include <map>
#include <vector>

#include "pm/plan/layout.hpp"
#include "pm/plan/threads.hpp"
#include "pm/proxy/cpu_claim.hpp"

namespace tern::pm {

class Seating {
 public:
  // `others` counts the ranks of this proxy's other jobs.
  Seating(const LayoutFlags& flags, std::vector<ThreadWishes> ranks, int others,
          std::uint32_t launcher);

  // For a process of that rank which has just started, and may have been told by a wrapper to pin
  // its threads. A binding that the wrapper has made stays.
  void bind_if_pinning(int local_rank, pid_t process);

  std::vector<CpuList> cpus;  // by local rank; empty if it is not to be bound
  std::vector<int> threads;   // 0 if the user's count, or the runtime's own, is right

 private:
  // `cpus`, with those that are shared dealt out.
  struct Parting {
    std::vector<CpuList> parts;
    CpuClaim claim;
  };

  void count_threads(const std::vector<CpuList>& parts, int others);

  std::vector<ThreadWishes> wishes_;
  std::uint32_t launcher_;
  bool left_unbound_ = false;  // by -bind-to none
  CpuClaim claim_;
  // A wrapper's ranks are taken to wish alike, and so to get their parts from one dealing.
  std::map<ThreadWishes, Parting> late_partings_;
};

}  // namespace tern::pm
