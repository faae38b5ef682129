// What limits this process's CPU time but does not show in its affinity mask.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tern {

// In CPUs: the least quota of this process's cgroup (v1 or v2) and its ancestors, if any has one.
std::optional<double> cpu_quota();

// The same, given the text of /proc/self/cgroup and the folder where cgroups are mounted.
std::optional<double> cpu_quota(std::string_view memberships, const std::string& mount);

// The threads of the whole host that are running or waiting for a CPU. INT_MAX if that is unknown.
int runnable_threads() noexcept;

}  // namespace tern
