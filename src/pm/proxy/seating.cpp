#include "pm/proxy/seating.hpp"

#include <algorithm>
#include <climits>

#include "util/cpu_limits.hpp"

namespace tern::pm {
namespace {

// The ranks that have each binding.
std::map<CpuList, std::vector<int>> sharers_of(const std::vector<CpuList>& bindings) {
  std::map<CpuList, std::vector<int>> sharers;
  for (int rank = 0; rank < std::ssize(bindings); ++rank) sharers[bindings[rank]].push_back(rank);
  return sharers;
}

// Ranks that share a binding, or have none, get a part of it each.
std::vector<CpuList> parts_for(const std::vector<CpuList>& bindings,
                               const std::vector<ThreadWishes>& ranks,
                               const std::vector<CpuList>& all_cores) {
  const std::map<int, int> load = claimed_cpus();
  std::vector<CpuList> parts = bindings;
  for (const auto& [binding, sharers] : sharers_of(bindings)) {
    if (!binding.empty() && sharers.size() == 1) continue;
    std::vector<CpuList> cores;
    for (const CpuList& core : all_cores) {
      CpuList cpus = binding.empty() ? core : common_cpus(core, binding);
      if (!cpus.empty()) cores.push_back(std::move(cpus));
    }
    std::vector<ThreadWishes> wishes;
    for (const int rank : sharers) wishes.push_back(ranks[rank]);
    const std::vector<CpuList> own =
        cores.empty() ? std::vector<CpuList>() : part_cores(cores, wishes, load);
    for (std::size_t each = 0; each < own.size(); ++each) parts[sharers[each]] = own[each];
  }
  return parts;
}

}  // namespace

Seating::Seating(const LayoutFlags& flags, const std::vector<ThreadWishes>& ranks, int others)
    : cpus(bind_ranks(Layout(flags), static_cast<int>(ranks.size()))), threads(ranks.size()) {
  const bool left_unbound = cpus.empty() && !flags.bind_to.empty();  // -bind-to none
  cpus.resize(ranks.size());
  std::vector<CpuList> parts = cpus;
  Descriptor turn;
  if (!left_unbound && std::ranges::any_of(ranks, &ThreadWishes::pins)) {
    const std::vector<CpuList> cores = allowed_domains(Domain::core);
    turn = await_turn_to_claim();
    parts = parts_for(cpus, ranks, cores);
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (ranks[rank].pins) cpus[rank] = parts[rank];
    }
  }
  claim = CpuClaim(cpus);

  const int everyone = static_cast<int>(ranks.size()) + others;
  const int allowed = static_cast<int>(bound_cpus().size());
  int by_quota = -1;  // read only if it could matter, which spares most launches the time
  for (const auto& [part, sharers] : sharers_of(parts)) {
    const int by_cpus =
        part.empty() ? allowed / everyone : static_cast<int>(part.size() / sharers.size());
    if (by_cpus > 1 && by_quota < 0) {
      by_quota = static_cast<int>(cpu_quota().value_or(INT_MAX)) / everyone;
    }
    const int share = std::max(std::min(by_cpus, by_quota), 1);
    for (const int rank : sharers) {
      const int usable = cpus[rank].empty() ? allowed : static_cast<int>(cpus[rank].size());
      if (!ranks[rank].counted && share < usable) threads[rank] = share;
    }
  }
}

}  // namespace tern::pm
