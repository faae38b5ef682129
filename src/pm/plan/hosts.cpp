#include "pm/plan/hosts.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern::pm {
namespace {

constexpr std::size_t kLongestName = 253;
constexpr auto kNone = std::string_view::npos;

// A leading dash would be an option to ssh.
bool is_name(std::string_view name, std::string_view also_allowed) {
  return !name.empty() && name.size() <= kLongestName && name[0] != '-' &&
         std::all_of(name.begin(), name.end(), [&](char letter) {
           return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                  also_allowed.find(letter) != kNone;
         });
}

bool is_ipv6(std::string_view name) {
  in6_addr address{};
  return inet_pton(AF_INET6, std::string(name.substr(0, name.find('%'))).c_str(), &address) == 1 &&
         is_name(name, ":.%_-");
}

std::string checked_host(std::string_view name) {
  if (!is_name(name, "._-") && !is_ipv6(name)) {
    fail(MPI_ERR_ARG, "{} is not a host name; write host, host:2 or host slots=2", shown(name));
  }
  return std::string(name);
}

std::string checked_user(std::string_view name) {
  if (!is_name(name, "._-@")) fail(MPI_ERR_ARG, "{} is not a user name", shown(name));
  return std::string(name);
}

// "[user@]name[:slots]". With no count, the slots are left as kAllCores.
Host parse_host(std::string_view word) {
  Host host;
  host.slots = Host::kAllCores;
  if (const std::size_t at = word.rfind('@'); at != kNone) {
    host.user = checked_user(word.substr(0, at));
    word.remove_prefix(at + 1);
  }
  const std::size_t colon = word.rfind(':');
  if (colon != kNone && !word.ends_with(']') && !is_ipv6(word)) {
    host.slots = parse_count(word.substr(colon + 1), "the slots", 0);
    word = word.substr(0, colon);
  }
  if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
  host.name = checked_host(word);
  return host;
}

// Spaces beside '=' and ':' separate nothing.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  bool gap = false;
  for (const char letter : line) {
    if (std::isspace(static_cast<unsigned char>(letter)) != 0) {
      gap = true;
      continue;
    }
    const auto joins = [](char c) { return c == '=' || c == ':'; };
    if (words.empty() || (gap && !joins(letter) && !joins(words.back().back()))) {
      words.emplace_back();
    }
    words.back() += letter;
    gap = false;
  }
  return words;
}

// Returns whether the spelling is Open MPI's.
bool apply_field(Host& host, std::string_view field) {
  const std::size_t equals = field.find('=');
  const std::string key = equals == kNone ? "" : lower_case(field.substr(0, equals));
  const std::string_view value = field.substr(equals + 1);
  if (key == "slots" || key == "cpu" || key == "count") {
    if (host.slots != Host::kAllCores) fail(MPI_ERR_ARG, "the slots are given twice");
    host.slots = parse_count(value, "the slots", 0);
  } else if (key == "max_slots" || key == "max-slots") {
    host.most_ranks = parse_count(value, "max_slots");
  } else if (key == "user" || key == "username") {
    host.user = checked_user(value);
    return key == "username";
  } else if (key == "ifhn") {
    return false;  // Hydra's choice of address; the netmods find their own
  } else {
    fail(MPI_ERR_ARG,
         "{} is not understood; a line has one host, and then slots=N, max_slots=N or user=NAME",
         shown(field));
  }
  return true;
}

std::optional<Host> parse_line(std::string_view line, bool& open_mpi) {
  const std::vector<std::string> words = words_of(line.substr(0, line.find('#')));
  if (words.empty()) return std::nullopt;
  Host host = parse_host(words[0]);
  for (std::size_t i = 1; i < words.size(); ++i) open_mpi |= apply_field(host, words[i]);
  if (host.slots == Host::kAllCores && host.most_ranks < kMostRanks) host.slots = host.most_ranks;
  if (host.slots > host.most_ranks) fail(MPI_ERR_ARG, "the slots exceed max_slots");
  return host;
}

int counted_slots(const Host& host) { return host.slots == Host::kAllCores ? 1 : host.slots; }

HostList added_up(const HostList& hosts) {
  HostList sums;
  std::map<std::string, std::size_t> places;
  for (const Host& host : hosts) {
    const auto [place, is_new] = places.emplace(host.key(), sums.size());
    if (is_new) {
      sums.push_back(host);
      continue;
    }
    Host& sum = sums[place->second];
    sum.slots = std::min(counted_slots(sum) + counted_slots(host), kMostRanks);
    sum.most_ranks = std::min(sum.most_ranks + host.most_ranks, kMostRanks);
  }
  return sums;
}

HostList usable(HostList hosts, bool bare_means_all, std::string_view source) {
  for (Host& host : hosts) host.slots = bare_means_all ? host.slots : counted_slots(host);
  std::erase_if(hosts, [](const Host& host) { return host.slots == 0; });
  if (hosts.empty()) fail(MPI_ERR_ARG, "{} names no host with a slot", source);
  return hosts;
}

[[noreturn]] void reject_slurm(std::string_view text) {
  fail(MPI_ERR_ARG, "cannot read Slurm's allocation at {}; name the hosts with -host", shown(text));
}

// "01-03,7"
std::vector<std::string> slurm_numbers(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::int64_t first = parse_integer(ends.front()).value_or(-1);
    const std::int64_t last = parse_integer(ends.back()).value_or(-1);
    if (ends.size() > 2 || ends[0].size() > 18 || first < 0 || last < first ||
        last - first >= kMostRanks - std::ssize(numbers)) {
      reject_slurm(range);
    }
    for (std::int64_t step = 0; step <= last - first; ++step) {
      numbers.push_back(fmt::format("{:0{}}", first + step, ends[0].size()));
    }
  }
  return numbers;
}

// Takes one pattern, such as "rack[1-2]n[01-04]", and its comma from the front of `text`.
std::vector<std::string> take_slurm_pattern(std::string_view& text) {
  std::vector<std::string> names{""};
  while (!text.empty() && text[0] != ',') {
    const bool bracket = text[0] == '[';
    const std::size_t end = bracket ? text.find(']') : text.find_first_of("[,");
    if (bracket && end == kNone) reject_slurm(text);
    const std::vector<std::string> tails = bracket ? slurm_numbers(text.substr(1, end - 1))
                                                   : std::vector{std::string(text.substr(0, end))};
    if (names.size() * tails.size() > kMostRanks ||
        names.back().size() + tails.back().size() > kLongestName) {
      reject_slurm(text);
    }
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& tail : tails) longer.push_back(name + tail);
    }
    names = std::move(longer);
    text.remove_prefix(bracket ? end + 1 : std::min(end, text.size()));
  }
  if (!text.empty()) text.remove_prefix(1);
  return names;
}

}  // namespace

std::string Host::key() const { return user + '@' + lower_case(name); }

HostList parse_hostfile(std::string_view text, std::string_view file_name, bool open_mpi) {
  HostList hosts;
  int number = 0;
  for (const std::string_view line : lines_of(text, file_name)) {
    ++number;
    try {
      if (std::optional<Host> host = parse_line(line, open_mpi)) hosts.push_back(std::move(*host));
      if (hosts.size() > kMostRanks) fail(MPI_ERR_ARG, "there are over {} hosts", kMostRanks);
    } catch (const Error& error) {
      fail(MPI_ERR_ARG, "{}, line {}: {}", file_name, number, error.what());
    }
  }
  return usable(open_mpi ? added_up(hosts) : std::move(hosts), open_mpi, file_name);
}

HostList parse_host_list(std::string_view text) {
  HostList hosts;
  for (const std::string_view word : split(text, ',')) {
    if (!trimmed(word).empty()) hosts.push_back(parse_host(trimmed(word)));
  }
  return usable(std::move(hosts), false, "the host list");
}

HostList parse_slurm_hosts(std::string_view nodes, std::string_view tasks) {
  HostList hosts;
  while (!nodes.empty()) {
    for (const std::string& name : take_slurm_pattern(nodes)) {
      hosts.push_back({checked_host(name), ""});
    }
    if (hosts.size() > kMostRanks) reject_slurm(nodes);
  }
  auto host = hosts.begin();
  for (const std::string_view group : split(tasks, ',')) {
    if (group.empty()) continue;
    const std::size_t times = group.find("(x");
    if (times != kNone && !group.ends_with(')')) reject_slurm(group);
    const int slots = parse_count(group.substr(0, times), "Slurm's tasks for a node", 0);
    int repeats = times == kNone ? 1
                                 : parse_count(group.substr(times + 2, group.size() - times - 3),
                                               "Slurm's count of nodes");
    for (; repeats > 0 && host != hosts.end(); --repeats) (host++)->slots = slots;
  }
  return usable(std::move(hosts), false, "Slurm's allocation");
}

}  // namespace tern::pm
