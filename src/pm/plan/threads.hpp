// Fitting the threads of a host's ranks to its CPUs.
//
// Left alone, OpenMP and every BLAS start a thread for each CPU in every rank, and a runtime that
// is told to pin its threads starts at the first CPU that it may use. So each rank is given a
// count, and one that pins is also given CPUs of its own.
#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "util/topology.hpp"

namespace tern::pm {

// OpenBLAS, MKL and BLIS obey it too, unless their own variable is set.
constexpr const char* kThreadCountVariable = "OMP_NUM_THREADS";
// Has the same value if the launcher set that, so that a spawn does not take it for the user's.
constexpr const char* kFittedCountVariable = "TERN_PMI_THREADS";

// What the user's variables ask for.
struct ThreadWishes {
  ThreadWishes() = default;
  explicit ThreadWishes(const std::function<std::string_view(const char*)>& variable);

  bool counted = false;  // OpenMP's count is given
  int count = 1;         // the largest that is given, OpenMP's or a BLAS's
  bool pins = false;     // to places that the runtime will choose
  bool spreads = false;

  auto operator<=>(const ThreadWishes&) const = default;
};

// Deals `cores` out to ranks, in order. `load` counts the other jobs that are bound to a CPU; the
// least loaded cores are taken, and hardware threads only if the cores are too few.
std::vector<CpuList> part_cores(const std::vector<CpuList>& cores,
                                const std::vector<ThreadWishes>& ranks,
                                const std::map<int, int>& load);

}  // namespace tern::pm
