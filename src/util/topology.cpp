#include "util/topology.hpp"

#include <hwloc.h>
#include <sched.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "util/error.hpp"
#include "util/shared_library.hpp"

namespace tern {
namespace {

// Linux can be built for 8,192 CPUs; one cpu_set_t holds 1,024.
using CpuMask = std::array<cpu_set_t, 8>;

struct DomainFacts {
  std::array<std::string_view, 3> names;  // hwloc's first
  hwloc_obj_type_t type;
};

// In the order of Domain.
constexpr std::array<DomainFacts, kDomains.size()> kFacts{{
    {{"Machine", "node", "board"}, HWLOC_OBJ_MACHINE},
    {{"Package", "socket"}, HWLOC_OBJ_PACKAGE},
    {{"NUMANode", "numa"}, HWLOC_OBJ_NUMANODE},
    {{"L3Cache", "l3"}, HWLOC_OBJ_L3CACHE},
    {{"L2Cache", "l2"}, HWLOC_OBJ_L2CACHE},
    {{"L1Cache", "l1", "l1dcache"}, HWLOC_OBJ_L1CACHE},
    {{"Core"}, HWLOC_OBJ_CORE},
    {{"PU", "hwthread"}, HWLOC_OBJ_PU},
}};

std::size_t index_of(Domain domain) { return static_cast<std::size_t>(domain); }

struct Hardware {
  std::array<std::vector<CpuList>, kDomains.size()> domains;
  bool real = true;
};

Hardware ask_hwloc() {
  const SharedLibrary hwloc("libhwloc.so.15", "libhwloc15");
  hwloc_topology_t topology = nullptr;
  if (TERN_FUNCTION_IN(hwloc, hwloc_topology_init)(&topology) != 0) fail_system("start hwloc");
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(
      topology, TERN_FUNCTION_IN(hwloc, hwloc_topology_destroy));

  // The x86 component visits every CPU in turn, and adds nothing to what Linux reports.
  TERN_FUNCTION_IN(hwloc, hwloc_topology_set_components)
  (topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  TERN_FUNCTION_IN(hwloc, hwloc_topology_set_flags)
  (topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (TERN_FUNCTION_IN(hwloc, hwloc_topology_load)(topology) != 0) {
    fail_system("read the hardware's layout with hwloc");
  }

  const auto depth_of = TERN_FUNCTION_IN(hwloc, hwloc_get_type_depth);
  const auto object_at = TERN_FUNCTION_IN(hwloc, hwloc_get_obj_by_depth);
  const auto next_cpu = TERN_FUNCTION_IN(hwloc, hwloc_bitmap_next);
  Hardware found;
  found.real = TERN_FUNCTION_IN(hwloc, hwloc_topology_is_thissystem)(topology) != 0;
  for (const Domain kind : kDomains) {
    const int depth = depth_of(topology, kFacts[index_of(kind)].type);
    if (depth == HWLOC_TYPE_DEPTH_UNKNOWN || depth == HWLOC_TYPE_DEPTH_MULTIPLE) continue;
    std::vector<CpuList>& domains = found.domains[index_of(kind)];
    for (hwloc_obj_t at = object_at(topology, depth, 0); at != nullptr; at = at->next_cousin) {
      CpuList cpus;
      for (int cpu = next_cpu(at->cpuset, -1); cpu >= 0; cpu = next_cpu(at->cpuset, cpu)) {
        cpus.push_back(cpu);
      }
      // Two kinds of memory beside the same CPUs are two NUMA nodes, but one place to run.
      const bool repeated = !domains.empty() && domains.back() == cpus;
      if (!cpus.empty() && !repeated) domains.push_back(std::move(cpus));
    }
  }
  return found;
}

const Hardware& hardware() {
  static const Hardware found = ask_hwloc();
  return found;
}

}  // namespace

CpuList bound_cpus() { return bound_cpus(getpid()); }

CpuList bound_cpus(pid_t process) {
  CpuMask mask{};
  if (sched_getaffinity(process, sizeof mask, mask.data()) != 0) fail_system("read the binding");
  const std::size_t count = CPU_COUNT_S(sizeof mask, mask.data());
  CpuList cpus;
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

bool bind_to_cpus(const CpuList& cpus, pid_t thread) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  return sched_setaffinity(thread, sizeof mask, mask.data()) == 0;
}

std::optional<Domain> domain_named(std::string_view name) {
  constexpr std::string_view kScheme = "hwloc://";
  if (name.starts_with(kScheme)) name.remove_prefix(kScheme.size());
  if (name.empty()) return std::nullopt;
  for (const Domain kind : kDomains) {
    for (const std::string_view known : kFacts[index_of(kind)].names) {
      if (known.size() == name.size() && strncasecmp(known.data(), name.data(), name.size()) == 0) {
        return kind;
      }
    }
  }
  return std::nullopt;
}

std::string_view name_of(Domain domain) { return kFacts[index_of(domain)].names[0]; }

const std::vector<CpuList>& domains_of(Domain kind) { return hardware().domains[index_of(kind)]; }

int domain_count(Domain kind) { return static_cast<int>(domains_of(kind).size()); }

std::optional<int> domain_holding_binding(Domain kind) {
  if (kind == Domain::machine) return 0;
  const CpuList binding = bound_cpus();
  for (int number = 0; number < domain_count(kind); ++number) {
    const CpuList& cpus = domains_of(kind)[number];
    if (std::includes(cpus.begin(), cpus.end(), binding.begin(), binding.end())) return number;
  }
  return std::nullopt;
}

bool topology_is_real() { return hardware().real; }

}  // namespace tern
