#include "util/memory_limits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "util/cgroup.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"
#include "util/small_file.hpp"

namespace tern {
namespace {

// Where v2 writes "max" for no limit, v1 writes a number above this.
constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 62;

std::uint64_t left_of(std::uint64_t whole, std::uint64_t used) {
  return whole - std::min(whole, used);
}

std::optional<std::uint64_t> number_in(const std::string& path) {
  return parse_integer(read_small_file(path));
}

// From text with a name and a number on each line.
std::optional<std::uint64_t> field_in(const std::string& text, std::string_view name) {
  const std::size_t line = ("\n" + text).find(fmt::format("\n{} ", name));
  if (line == std::string::npos) return std::nullopt;
  return std::strtoull(text.c_str() + line + name.size(), nullptr, 10);
}

void add_cgroup_limit(std::vector<MemoryLimit>& limits, const std::string& folder, const char* file,
                      bool v2) {
  const std::uint64_t limit = number_in(folder + file).value_or(kUnlimited);
  if (limit >= kUnlimited) return;
  const std::uint64_t charged =
      number_in(folder + (v2 ? "/memory.current" : "/memory.usage_in_bytes")).value_or(0);
  const std::string facts = read_small_file(folder + "/memory.stat");
  const std::uint64_t caches =
      field_in(facts, "slab_reclaimable").value_or(0) +
      field_in(facts, v2 ? "active_file" : "total_active_file").value_or(0) +
      field_in(facts, v2 ? "inactive_file" : "total_inactive_file").value_or(0);
  limits.push_back({fmt::format("the cgroup's limit of {} ({}{})", size_text(limit), folder, file),
                    left_of(limit, left_of(charged, caches))});
}

std::uint64_t soft_limit(int resource) noexcept {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// `field` is the line of /proc/self/status that says how much of it is in use.
void add_resource_limit(std::vector<MemoryLimit>& limits, int resource, std::string_view field,
                        std::string_view what, char flag) {
  const std::uint64_t limit = soft_limit(resource);
  if (limit == RLIM_INFINITY) return;
  std::string status = read_small_file("/proc/self/status");
  std::ranges::replace(status, '\t', ' ');
  limits.push_back({fmt::format("the {} limit of {} (ulimit -{})", what, size_text(limit), flag),
                    left_of(limit, field_in(status, field).value_or(0) << 10)});
}

void add_address_space_limit(std::vector<MemoryLimit>& limits) {
  add_resource_limit(limits, RLIMIT_AS, "VmSize:", "address space", 'v');
}

}  // namespace

std::vector<MemoryLimit> physical_limits() {
  std::vector<MemoryLimit> limits;
  if (const auto kibibytes = field_in(read_small_file("/proc/meminfo"), "MemAvailable:")) {
    limits.push_back({"the host's available memory (/proc/meminfo)", *kibibytes << 10});
  }
  const Cgroups cgroups = cgroups_of("memory");
  for (const std::string& folder : cgroups.folders) {
    add_cgroup_limit(limits, folder, cgroups.v2 ? "/memory.max" : "/memory.limit_in_bytes",
                     cgroups.v2);
    // Past this one, a process that holds only shared memory is throttled to a standstill.
    if (cgroups.v2) add_cgroup_limit(limits, folder, "/memory.high", true);
  }
  return limits;
}

std::vector<MemoryLimit> private_memory_limits() {
  std::vector<MemoryLimit> limits = physical_limits();
  add_address_space_limit(limits);
  add_resource_limit(limits, RLIMIT_DATA, "VmData:", "data", 'd');
  return limits;
}

std::vector<MemoryLimit> shared_memory_limits() {
  std::vector<MemoryLimit> limits = physical_limits();
  add_address_space_limit(limits);
  if (const std::uint64_t limit = file_size_limit(); limit != RLIM_INFINITY) {
    limits.push_back(
        {fmt::format("the file size limit of {} (ulimit -f)", size_text(limit)), limit});
  }
  if (const std::uint64_t cap = settings().shm_limit; cap != 0) {
    limits.push_back({fmt::format("the cap of {} (TERN_SHM_LIMIT)", size_text(cap)), cap});
  }
  return limits;
}

MemoryLimit tightest(const std::vector<MemoryLimit>& limits) {
  if (limits.empty()) return {"no limit", kUnlimited};
  return *std::ranges::min_element(limits, {}, &MemoryLimit::room);
}

std::uint64_t file_size_limit() noexcept { return soft_limit(RLIMIT_FSIZE); }

bool overcommit_is_strict() { return number_in("/proc/sys/vm/overcommit_memory") == 2U; }

std::string size_text(std::uint64_t bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

}  // namespace tern
