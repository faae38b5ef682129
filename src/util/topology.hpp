// The host's hardware as sets of CPUs. hwloc is loaded and asked once, at the first call that needs
// it, so a job that never asks pays nothing. HWLOC_SYNTHETIC and HWLOC_XMLFILE are obeyed.
// Domains are numbered alike in every process of a host, whatever its binding or cgroup.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tern {

// The kernel's CPU numbers, in rising order.
using CpuList = std::vector<int>;

// The CPUs that this process's first thread may run on. Does not load hwloc.
CpuList bound_cpus();
CpuList bound_cpus(pid_t process);
// Confines the calling thread. On failure returns false and sets errno. Does not load hwloc.
bool bind_to_cpus(const CpuList& cpus, pid_t thread = 0);

enum class Domain : std::uint8_t { machine, package, numa, l3, l2, l1, core, hwthread };

// From the largest to the smallest, on usual hardware.
inline constexpr std::array kDomains{Domain::machine, Domain::package, Domain::numa,
                                     Domain::l3,      Domain::l2,      Domain::l1,
                                     Domain::core,    Domain::hwthread};

// Takes the names above in any letter case, "socket", and hwloc's names ("NUMANode", "L3Cache",
// "PU"), with or without "hwloc://" before them. Does not load hwloc.
std::optional<Domain> domain_named(std::string_view name);
// hwloc's name: "Package", "NUMANode", "L3Cache", "PU".
std::string_view name_of(Domain domain);

// The functions below throw if hwloc cannot be loaded.

// The CPUs of each domain of that kind that has any; empty if the host has no such domain.
const std::vector<CpuList>& domains_of(Domain kind);
int domain_count(Domain kind);
// The number of the domain that holds all of this process's binding, if one does.
std::optional<int> domain_holding_binding(Domain kind);
// False when hwloc was told to describe another machine.
bool topology_is_real();

}  // namespace tern
