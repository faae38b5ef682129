// Where ranks go: on which host (decided by mpiexec) and on which of its CPUs (by the proxy).
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pm/plan/hosts.hpp"
#include "util/topology.hpp"

namespace tern::pm {

// The flags as they were given, which is also how they travel to a proxy.
struct LayoutFlags {
  std::string map_by;
  std::string bind_to;
  bool threads_are_cpus = false;
};

struct RankLayout {
  // Throws for a value that is not understood.
  explicit RankLayout(const LayoutFlags& flags);

  Domain cpu = Domain::core;  // what a slot stands for
  bool by_host = false;       // deal ranks round the hosts, instead of filling each
  bool may_oversubscribe = true;
  int cpus_per_rank = 1;

  Domain across = Domain::machine;  // a host's ranks are dealt round these
  int across_width = 1;             // taken this many at a time
  int ranks_per_domain = 0;         // ppr; it replaces the hosts' slots

  std::optional<Domain> bind_to;
  int bind_width = 1;
  std::vector<CpuList> listed;  // -bind-to user:...

 private:
  bool read_map(std::string_view text);
  void read_binding(std::string_view text);
};

// Deals out a list's slots, and starts again when all are used.
class Placer {
 public:
  // Every host has a count of slots.
  Placer(HostList hosts, const RankLayout& layout);

  [[nodiscard]] int slots() const noexcept { return slots_; }
  // Throws if the hosts may take no more.
  const Host& next();

 private:
  void begin_lap();

  HostList hosts_;
  bool by_host_;
  bool may_oversubscribe_;
  int slots_ = 0;
  int dealt_ = 0;
  std::vector<int> ranks_;        // by host, in all
  std::vector<std::size_t> lap_;  // the hosts of this lap's remaining slots, last first
};

CpuList common_cpus(const CpuList& one, const CpuList& other);
// The domains of a kind, cut down to the allowed CPUs.
std::vector<CpuList> allowed_domains(Domain kind);
// The CPUs for each of this host's ranks; none if they are not to be bound.
std::vector<CpuList> bind_ranks(const RankLayout& layout, int count);
// "0-3,8"
std::string describe_cpus(const CpuList& cpus);

}  // namespace tern::pm
