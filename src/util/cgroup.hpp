// Where the files of this process's cgroups are, under v1, v2 or a mixture of the two.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tern {

struct Cgroups {
  bool v2 = false;
  // The process's own and then its ancestors', whose limits hold for it too. A container may mount
  // its own cgroup as the root while the path still names the host's, so some may not exist.
  std::vector<std::string> folders;
};

// Those in which a controller, such as "cpu" or "memory", governs this process.
Cgroups cgroups_of(std::string_view controller);

// The same, given the text of /proc/self/cgroup and the folder where cgroups are mounted.
Cgroups cgroups_of(std::string_view controller, std::string_view memberships,
                   const std::string& mount);

}  // namespace tern
