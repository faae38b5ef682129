#include "pm/plan/threads.hpp"

#include <algorithm>

#include "util/parse.hpp"

namespace tern::pm {
namespace {

constexpr std::int64_t kMostThreads = 1 << 16;

// "4,2" has a count for each level of nesting.
int threads_in(std::string_view counts) {
  std::int64_t product = 1;
  for (const std::string_view count : split(counts, ',')) {
    product *= std::clamp<std::int64_t>(parse_integer(count).value_or(1), 1, kMostThreads);
    product = std::min(product, kMostThreads);
  }
  return static_cast<int>(product);
}

bool mentions(const std::string& text, std::string_view word) {
  return text.find(word) != std::string::npos;
}

// All that have the least load, and as many of the next as make up `needed`, in their own order.
std::vector<CpuList> least_loaded(const std::vector<CpuList>& units, std::size_t needed,
                                  const std::map<int, int>& load) {
  std::vector<std::pair<int, std::size_t>> order;  // a unit's load, and the unit
  for (const CpuList& unit : units) {
    int sum = 0;
    for (const int cpu : unit) sum += load.contains(cpu) ? load.at(cpu) : 0;
    order.emplace_back(sum, order.size());
  }
  std::ranges::sort(order);
  while (order.size() > needed && order.back().first != order.front().first) order.pop_back();
  std::ranges::sort(order, {}, &std::pair<int, std::size_t>::second);
  std::vector<CpuList> chosen;
  chosen.reserve(order.size());
  for (const auto& [sum, unit] : order) chosen.push_back(units[unit]);
  return chosen;
}

}  // namespace

ThreadWishes::ThreadWishes(const std::function<std::string_view(const char*)>& variable) {
  const auto text = [&](const char* name) { return lower_case(trimmed(variable(name))); };
  counted = !text(kThreadCountVariable).empty();
  for (const char* name :
       {kThreadCountVariable, "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"}) {
    count = std::max(count, threads_in(variable(name)));
  }

  const std::string binding = text("OMP_PROC_BIND");
  const std::string places = text("OMP_PLACES");
  const std::string intel = text("KMP_AFFINITY");
  // A name such as "cores" leaves the choice to the runtime, but a list of CPUs is the user's.
  const bool named_places = !places.empty() && places[0] >= 'a' && places[0] <= 'z';
  const bool listed = (!places.empty() && !named_places) || !text("GOMP_CPU_AFFINITY").empty() ||
                      mentions(intel, "explicit");
  spreads = binding.starts_with("spread") || mentions(intel, "scatter");
  pins = !listed && ((binding.empty() ? named_places : binding != "false") || spreads ||
                     mentions(intel, "compact") || mentions(intel, "balanced"));
}

std::vector<CpuList> part_cores(const std::vector<CpuList>& cores,
                                const std::vector<ThreadWishes>& ranks,
                                const std::map<int, int>& load) {
  std::size_t needed = 0;
  for (const ThreadWishes& rank : ranks) needed += rank.count;
  std::vector<CpuList> units = cores;
  if (needed > units.size()) {
    units.clear();
    for (const CpuList& core : cores) {
      for (const int cpu : core) units.push_back({cpu});
    }
  }
  // If the threads cannot all have a CPU, the ranks at least keep apart.
  const bool fit = needed <= units.size();
  units = least_loaded(units, needed, load);
  const std::size_t shares = fit ? needed : ranks.size();

  std::vector<CpuList> parts;
  std::size_t before = 0;
  for (const ThreadWishes& rank : ranks) {
    const std::size_t own = fit ? rank.count : 1;
    const std::size_t first = before * units.size() / shares;
    const std::size_t room = own * std::max<std::size_t>(units.size() / shares, 1);
    // With a count, it takes only that many and leaves the rest to other jobs.
    const std::size_t taken = fit && rank.counted ? own : room;
    const std::size_t step = rank.spreads ? room / taken : 1;
    CpuList& cpus = parts.emplace_back();
    for (std::size_t each = 0; each < taken; ++each) {
      const CpuList& unit = units[first + each * step];
      cpus.insert(cpus.end(), unit.begin(), unit.end());
    }
    std::ranges::sort(cpus);
    before += own;
  }
  return parts;
}

}  // namespace tern::pm
