#include "pm/proxy/seating.hpp"

#include <algorithm>
#include <climits>
#include <fstream>

#include "pm/plan/app.hpp"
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

ThreadWishes wishes_of(pid_t process) {
  App started;
  std::ifstream environment(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(environment, entry, '\0');)
    started.inherited.push_back(entry);
  return ThreadWishes([&](const char* name) { return started.variable(name); });
}

}  // namespace

Seating::Seating(const LayoutFlags& flags, std::vector<ThreadWishes> ranks, int others,
                 std::uint32_t launcher)
    : cpus(bind_ranks(RankLayout(flags), static_cast<int>(ranks.size()))),
      threads(ranks.size()),
      wishes_(std::move(ranks)),
      launcher_(launcher),
      left_unbound_(cpus.empty() && !flags.bind_to.empty()) {
  cpus.resize(wishes_.size());
  std::vector<CpuList> parts = cpus;
  Descriptor turn;
  if (!left_unbound_ && std::ranges::any_of(wishes_, &ThreadWishes::pins)) {
    const std::vector<CpuList> cores = allowed_domains(Domain::core);
    turn = await_turn_to_claim();
    parts = parts_for(cpus, wishes_, cores);
    for (std::size_t rank = 0; rank < wishes_.size(); ++rank) {
      if (wishes_[rank].pins) cpus[rank] = parts[rank];
    }
  }
  // Ranks that are not bound use all the CPUs. A spawned job's are covered by the first job's
  // claim.
  const bool roams = others == 0 && std::ranges::any_of(cpus, &CpuList::empty);
  claim_ = CpuClaim(roams ? std::vector(1, bound_cpus()) : cpus, launcher);
  count_threads(parts, others);
}

void Seating::count_threads(const std::vector<CpuList>& parts, int others) {
  const int everyone = static_cast<int>(wishes_.size()) + others;
  const CpuList allowed = bound_cpus();
  int by_quota = -1;  // read only if it could matter, which spares most launches the time
  for (const auto& [part, sharers] : sharers_of(parts)) {
    int share =
        static_cast<int>(part.empty() ? allowed.size() / everyone : part.size() / sharers.size());
    if (share > 1) {
      if (by_quota < 0) by_quota = static_cast<int>(cpu_quota().value_or(INT_MAX)) / everyone;
      share = std::min(part.empty() ? fair_share(allowed, launcher_) / everyone : share, by_quota);
    }
    share = std::max(share, 1);
    for (const int rank : sharers) {
      const auto usable = std::ssize(cpus[rank].empty() ? allowed : cpus[rank]);
      if (!wishes_[rank].counted && share < usable) threads[rank] = share;
    }
  }
}

void Seating::bind_if_pinning(int local_rank, pid_t process) {
  if (left_unbound_ || wishes_.at(local_rank).pins) return;
  const ThreadWishes wishes = wishes_of(process);
  const CpuList& given = cpus[local_rank];
  if (!wishes.pins || bound_cpus(process) != (given.empty() ? bound_cpus() : given)) return;
  if (!late_partings_.contains(wishes)) {
    const std::vector<CpuList> cores = allowed_domains(Domain::core);
    const Descriptor turn = await_turn_to_claim();
    const std::vector<CpuList> parts = parts_for(cpus, std::vector(cpus.size(), wishes), cores);
    late_partings_[wishes] = {parts, CpuClaim(parts, launcher_)};
  }
  bind_to_cpus(late_partings_[wishes].parts[local_rank], process);
}

}  // namespace tern::pm
