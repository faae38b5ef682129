#include "util/cpu_limits.hpp"

#include <fcntl.h>

#include <array>
#include <cstdlib>

#include "util/descriptor.hpp"

namespace tern {
namespace {

// Empty if the file is missing.
std::string read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 8192> text;
  const ssize_t length = file ? read(file.get(), text.data(), text.size()) : 0;
  return {text.data(), length > 0 ? static_cast<std::size_t>(length) : 0};
}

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

// A container may mount its own cgroup as the root while the path still names the host's. The walk
// up then passes folders that do not exist, and ends at the right one.
std::optional<double> least_quota(const std::string& root, std::string_view path, bool v2) {
  std::optional<double> least;
  if (path == "/") path = "";
  while (true) {
    const std::optional<double> quota = quota_in(root + std::string(path), v2);
    if (quota && (!least || *quota < *least)) least = quota;
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return least;
    path = path.substr(0, slash);
  }
}

}  // namespace

std::optional<double> cpu_quota(std::string_view memberships, const std::string& mount) {
  std::optional<std::string_view> v2_path;
  while (!memberships.empty()) {
    // Each line is "number:controllers:path".
    const std::string_view line = memberships.substr(0, memberships.find('\n'));
    memberships.remove_prefix(std::min(line.size() + 1, memberships.size()));
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string controllers(line.substr(first + 1, second - first - 1));
    if (controllers.empty()) v2_path = line.substr(second + 1);
    if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      return least_quota(mount + "/cpu", line.substr(second + 1), false);
    }
  }
  return v2_path ? least_quota(mount, *v2_path, true) : std::nullopt;
}

std::optional<double> cpu_quota() {
  return cpu_quota(read_small_file("/proc/self/cgroup"), "/sys/fs/cgroup");
}

}  // namespace tern
