// Each of a job's ranks' share of this host: the CPUs that it may use, and its count of threads.
#pragma once

#include <vector>

#include "pm/plan/layout.hpp"
#include "pm/plan/threads.hpp"
#include "pm/proxy/cpu_claim.hpp"

namespace tern::pm {

struct Seating {
  // `others` counts the ranks of this proxy's other jobs.
  Seating(const LayoutFlags& flags, const std::vector<ThreadWishes>& ranks, int others);

  std::vector<CpuList> cpus;  // by local rank; empty if it is not to be bound
  std::vector<int> threads;   // 0 if the user's count, or the runtime's own, is right
  CpuClaim claim;
};

}  // namespace tern::pm
