// Lists of hosts: hostfiles in Hydra's and Open MPI's dialects, -host, and Slurm's variables.
// The parsers are pure, and throw with the place and the cause.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pm/plan/text.hpp"

namespace tern::pm {

struct Host {
  static constexpr int kAllCores = -1;

  std::string name;
  std::string user;  // empty for the default
  int slots = 1;
  int most_ranks = kMostRanks;

  // Equal for entries that mean the same login.
  [[nodiscard]] std::string key() const;
  bool operator==(const Host&) const = default;
};

using HostList = std::vector<Host>;

// With `open_mpi`, or if the file uses Open MPI's spellings, a host that is named once and with no
// count has all its cores, and repeated hosts are added up at their first place.
HostList parse_hostfile(std::string_view text, std::string_view file_name, bool open_mpi);
// "a,b:2,user@c"
HostList parse_host_list(std::string_view text);
// "node[01-03,7],login" and "2(x4),1"
HostList parse_slurm_hosts(std::string_view nodes, std::string_view tasks);

}  // namespace tern::pm
