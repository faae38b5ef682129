// The limit that cgroups put on this process's CPU time, which its affinity mask does not show.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tern {

// In CPUs: the least quota of this process's cgroup (v1 or v2) and its ancestors, if any has one.
std::optional<double> cpu_quota();

// The same, given the text of /proc/self/cgroup and the folder where cgroups are mounted.
std::optional<double> cpu_quota(std::string_view memberships, const std::string& mount);

}  // namespace tern
