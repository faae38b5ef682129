#include "util/cgroup.hpp"

#include <fcntl.h>

#include <array>

#include "util/descriptor.hpp"

namespace tern {
namespace {

Cgroups lineage(const std::string& root, std::string_view path, bool v2) {
  Cgroups found{v2, {}};
  if (path == "/") path = "";
  while (true) {
    found.folders.push_back(root + std::string(path));
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return found;
    path = path.substr(0, slash);
  }
}

}  // namespace

std::string read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 8192> text;
  const ssize_t length = file ? read(file.get(), text.data(), text.size()) : 0;
  return {text.data(), length > 0 ? static_cast<std::size_t>(length) : 0};
}

Cgroups cgroups_of(std::string_view controller, std::string_view memberships,
                   const std::string& mount) {
  const std::string name(controller);
  const std::string listed = "," + name + ",";
  const std::string v1_root = mount + "/" + name;
  Cgroups unified;
  while (!memberships.empty()) {
    // Each line is "number:controllers:path".
    const std::string_view line = memberships.substr(0, memberships.find('\n'));
    memberships.remove_prefix(std::min(line.size() + 1, memberships.size()));
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string controllers(line.substr(first + 1, second - first - 1));
    if (controllers.empty()) unified = lineage(mount, line.substr(second + 1), true);
    if (("," + controllers + ",").find(listed) != std::string::npos) {
      return lineage(v1_root, line.substr(second + 1), false);
    }
  }
  return unified;
}

Cgroups cgroups_of(std::string_view controller) {
  return cgroups_of(controller, read_small_file("/proc/self/cgroup"), "/sys/fs/cgroup");
}

}  // namespace tern
