#include "util/cgroup.hpp"

#include <algorithm>

#include "util/parse.hpp"
#include "util/small_file.hpp"

namespace tern {
namespace {

Cgroups lineage(const std::string& root, std::string_view path, bool v2) {
  Cgroups found{v2, {}};
  // From outside its cgroup namespace, a process sees none of the cgroups that govern it.
  if (path == "/.." || path.starts_with("/../")) return found;
  if (path == "/") path = "";
  while (true) {
    found.folders.push_back(root + std::string(path));
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return found;
    path = path.substr(0, slash);
  }
}

}  // namespace

Cgroups cgroups_of(std::string_view controller, std::string_view memberships,
                   const std::string& mount) {
  Cgroups unified;
  for (const std::string_view line : split(memberships, '\n')) {
    // Each line is "number:controllers:path", and the path may hold colons.
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    if (fields[1].empty()) unified = lineage(mount, path, true);
    if (std::ranges::count(split(fields[1], ','), controller) != 0) {
      return lineage(mount + "/" + std::string(controller), path, false);
    }
  }
  return unified;
}

Cgroups cgroups_of(std::string_view controller) {
  return cgroups_of(controller, read_small_file("/proc/self/cgroup"), "/sys/fs/cgroup");
}

}  // namespace tern
