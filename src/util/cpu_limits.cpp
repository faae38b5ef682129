#include "util/cpu_limits.hpp"

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "util/cgroup.hpp"
#include "util/small_file.hpp"

namespace tern {
namespace {

// No limit is written "max" in v2 and "-1" in v1.
std::optional<double> quota_in(const std::string& folder, bool v2) {
  const std::string text = read_small_file(folder + (v2 ? "/cpu.max" : "/cpu.cfs_quota_us"));
  char* rest = nullptr;
  const long quota = std::strtol(text.c_str(), &rest, 10);
  if (quota <= 0) return std::nullopt;
  const std::string period_text = v2 ? rest : read_small_file(folder + "/cpu.cfs_period_us");
  const long period = std::strtol(period_text.c_str(), nullptr, 10);
  if (period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

std::optional<double> least_quota(const Cgroups& cgroups) {
  std::optional<double> least;
  for (const std::string& folder : cgroups.folders) {
    const std::optional<double> quota = quota_in(folder, cgroups.v2);
    if (quota && (!least || *quota < *least)) least = quota;
  }
  return least;
}

}  // namespace

std::optional<double> cpu_quota(std::string_view memberships, const std::string& mount) {
  return least_quota(cgroups_of("cpu", memberships, mount));
}

std::optional<double> cpu_quota() { return least_quota(cgroups_of("cpu")); }

int runnable_threads() noexcept {
  int runnable = INT_MAX;
  std::sscanf(read_small_file("/proc/loadavg").c_str(), "%*s %*s %*s %9d", &runnable);
  return runnable;
}

}  // namespace tern
