#include "pm/plan/layout.hpp"

#include <algorithm>
#include <iterator>

#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern::pm {
namespace {

constexpr std::string_view kDomainNames = "hwthread, core, l1, l2, l3, numa, socket";

// "0+2-3"
CpuList parse_cpus(std::string_view text) {
  CpuList cpus;
  for (const std::string_view range : split(text, '+')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const int first = parse_count(ends.front(), "a CPU", 0);
    const int last = parse_count(ends.back(), "a range's last CPU", first);
    for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
    std::ranges::sort(cpus);
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  }
  return cpus;
}

// `width` domains from `first` on, going round.
CpuList joined(const std::vector<CpuList>& domains, std::size_t first, std::size_t width) {
  CpuList cpus;
  for (std::size_t i = 0; i < std::min(width, domains.size()); ++i) {
    const CpuList& more = domains[(first + i) % domains.size()];
    cpus.insert(cpus.end(), more.begin(), more.end());
  }
  std::ranges::sort(cpus);
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  return cpus;
}

CpuList allowed_cpus() {
  return topology_is_real() ? bound_cpus() : domains_of(Domain::machine).front();
}

std::vector<CpuList> bind_as_listed(const std::vector<CpuList>& listed, int count) {
  const CpuList allowed = bound_cpus();
  std::vector<CpuList> bindings;
  for (int rank = 0; rank < count; ++rank) {
    const CpuList& cpus = bindings.emplace_back(listed[rank % listed.size()]);
    if (common_cpus(cpus, allowed) != cpus) {
      fail(MPI_ERR_ARG, "-bind-to names CPUs {}, but only {} are allowed", describe_cpus(cpus),
           describe_cpus(allowed));
    }
  }
  return bindings;
}

}  // namespace

CpuList common_cpus(const CpuList& one, const CpuList& other) {
  CpuList both;
  std::ranges::set_intersection(one, other, std::back_inserter(both));
  return both;
}

RankLayout::RankLayout(const LayoutFlags& flags) {
  if (flags.threads_are_cpus) cpu = Domain::hwthread;
  const bool counts_cpus = !flags.map_by.empty() && read_map(lower_case(flags.map_by));
  if (across != Domain::machine && across < Domain::l2) {
    bind_to = across;
    bind_width = across_width;
  }
  if (counts_cpus) bind_to = cpu;
  if (!flags.bind_to.empty()) read_binding(lower_case(flags.bind_to));
  if (counts_cpus && bind_to >= Domain::core) {
    bind_width = cpus_per_rank;
    // Ranks of several CPUs each follow one another, rather than start on every CPU.
    if (across >= Domain::core) across = Domain::machine;
  }
}

// Returns whether it gives PE=n.
bool RankLayout::read_map(std::string_view text) {
  std::string plain(text);
  std::ranges::replace(plain, ',', ':');
  const std::vector<std::string_view> words = split(plain, ':');
  std::size_t at = 0;
  if (words[0] == "ppr" && words.size() >= 3) {
    ranks_per_domain = parse_count(words[1], "the ranks for each host or domain");
    at = 2;
  }
  if (const std::optional<Domain> domain = domain_named(words[at])) {
    across = *domain;
    by_host = words[at] == "node" && ranks_per_domain == 0;
  } else if (words[at] != "slot" && words[at] != "none" && !words[at].empty()) {
    fail(MPI_ERR_ARG, "-map-by takes slot, node, {} or ppr:N:DOMAIN, not {}", kDomainNames,
         shown(text));
  }
  bool counts_cpus = false;
  for (++at; at < words.size(); ++at) {
    const std::string_view word = words[at];
    if (word.starts_with("pe=")) {
      cpus_per_rank = parse_count(word.substr(3), "PE");
      counts_cpus = true;
    } else if (word == "oversubscribe" || word == "nooversubscribe") {
      may_oversubscribe = word == "oversubscribe";
    } else if (word == "hwtcpus" || word == "corecpus") {
      cpu = word == "hwtcpus" ? Domain::hwthread : Domain::core;
    } else if (word == "span") {
      by_host = true;
    } else if (parse_integer(word)) {
      across_width = parse_count(word, "-map-by's count");
    } else {
      fail(MPI_ERR_ARG, "-map-by knows :N, :PE=N, :SPAN, :HWTCPUS and :[NO]OVERSUBSCRIBE, not {}",
           shown(word));
    }
  }
  return counts_cpus;
}

void RankLayout::read_binding(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ':');
  bind_to = words[0] == "rr" ? Domain::hwthread : domain_named(words[0]);
  bind_width = 1;
  if (words[0] == "user" && words.size() == 2) {
    for (const std::string_view cpus : split(words[1], ',')) listed.push_back(parse_cpus(cpus));
    return;
  }
  if (!bind_to && words[0] != "none") {
    fail(MPI_ERR_ARG, "-bind-to takes none, {} or user:CPU,CPU..., not {}", kDomainNames,
         shown(text));
  }
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (words[at] == "overload-allowed" || words[at] == "if-supported") continue;
    bind_width = parse_count(words[at], "-bind-to's count");
  }
}

Placer::Placer(HostList hosts, const RankLayout& layout)
    : hosts_(std::move(hosts)),
      by_host_(layout.by_host),
      may_oversubscribe_(layout.may_oversubscribe),
      ranks_(hosts_.size()) {
  for (const Host& host : hosts_) slots_ = std::min(slots_ + host.slots, kMostRanks);
}

void Placer::begin_lap() {
  if (dealt_ > 0 && !may_oversubscribe_) {
    fail(MPI_ERR_ARG, "there are more ranks than the {} slots, and oversubscribing is forbidden",
         slots_);
  }
  std::vector<std::pair<int, std::size_t>> turns;  // a slot's number on its host, and the host
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    const int room = std::min(hosts_[host].slots, hosts_[host].most_ranks - ranks_[host]);
    for (int slot = 0; slot < room && turns.size() < kMostRanks; ++slot) {
      turns.emplace_back(by_host_ ? slot : 0, host);
    }
  }
  if (turns.empty()) fail(MPI_ERR_ARG, "the hosts' max_slots allow only {} ranks", dealt_);
  std::ranges::sort(turns, std::greater());
  for (const auto& [slot, host] : turns) lap_.push_back(host);
}

const Host& Placer::next() {
  if (lap_.empty()) begin_lap();
  const std::size_t host = lap_.back();
  lap_.pop_back();
  ++ranks_[host];
  ++dealt_;
  return hosts_[host];
}

std::vector<CpuList> allowed_domains(Domain kind) {
  const CpuList allowed = allowed_cpus();
  std::vector<CpuList> domains;
  for (const CpuList& domain : domains_of(kind)) {
    CpuList cpus = common_cpus(domain, allowed);
    if (!cpus.empty()) domains.push_back(std::move(cpus));
  }
  if (domains.empty()) fail(MPI_ERR_ARG, "hwloc finds no {} with an allowed CPU", name_of(kind));
  return domains;
}

std::vector<CpuList> bind_ranks(const RankLayout& layout, int count) {
  if (!layout.listed.empty()) return bind_as_listed(layout.listed, count);
  if (!layout.bind_to) return {};

  // Each group of domains that ranks are dealt round, as the units of binding that it touches.
  const std::vector<CpuList> units = allowed_domains(*layout.bind_to);
  const std::vector<CpuList> domains = allowed_domains(layout.across);
  std::vector<std::vector<CpuList>> groups;
  for (std::size_t first = 0; first < domains.size(); first += layout.across_width) {
    const CpuList cpus = joined(domains, first, layout.across_width);
    std::ranges::copy_if(units, std::back_inserter(groups.emplace_back()),
                         [&](const CpuList& unit) { return !common_cpus(unit, cpus).empty(); });
    if (groups.back().empty()) groups.back().push_back(cpus);
  }

  std::vector<CpuList> bindings;
  std::vector<std::size_t> used(groups.size());
  for (int rank = 0; rank < count; ++rank) {
    const std::size_t group = rank / std::max(layout.ranks_per_domain, 1) % groups.size();
    bindings.push_back(joined(groups[group], used[group], layout.bind_width));
    used[group] += layout.bind_width;
  }
  return bindings;
}

std::string describe_cpus(const CpuList& cpus) {
  std::string text;
  for (std::size_t first = 0; first < cpus.size();) {
    std::size_t last = first;
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", cpus[first]);
    if (last > first) text += fmt::format("-{}", cpus[last]);
    first = last + 1;
  }
  return text;
}

}  // namespace tern::pm
