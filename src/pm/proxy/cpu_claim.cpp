#include "pm/proxy/cpu_claim.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <set>

#include "pm/event_loop.hpp"
#include "util/secret.hpp"
#include "util/unix_socket.hpp"

namespace tern::pm {
namespace {

// Then, with colons between: the number of a word of 64 CPUs, its mask, the launcher, and a random
// part.
constexpr std::string_view kClaimPrefix = "tern-cpus:";
constexpr int kCpusInWord = 64;
constexpr Nanoseconds kTurnPatience = kSecond;

// Nobody can connect to it. Empty, with errno set, if the name is taken.
Descriptor hold_name(std::string_view name) {
  Descriptor holder(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const AbstractName abstract(name);
  if (bind(holder.get(), abstract.address(), abstract.length()) != 0) return {};
  return holder;
}

// For each CPU, the launcher of each claim.
std::map<int, std::vector<std::uint32_t>> read_claims() {
  const std::string mark = fmt::format(" @{}", kClaimPrefix);
  std::map<int, std::vector<std::uint32_t>> claims;
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(mark);
    if (at == std::string::npos) continue;
    char* rest = nullptr;
    const auto word = static_cast<std::uint16_t>(std::strtoul(&line[at + mark.size()], &rest, 16));
    const auto next = [&rest] { return *rest == ':' ? std::strtoull(rest + 1, &rest, 16) : 0; };
    const std::uint64_t mask = next();
    const auto launcher = static_cast<std::uint32_t>(next());
    for (int bit = 0; bit < kCpusInWord; ++bit) {
      if ((mask >> bit & 1) != 0) claims[word * kCpusInWord + bit].push_back(launcher);
    }
  }
  return claims;
}

}  // namespace

CpuClaim::CpuClaim(const std::vector<CpuList>& bindings, std::uint32_t launcher) {
  std::map<int, std::uint64_t> words;
  for (const CpuList& cpus : bindings) {
    for (const int cpu : cpus) words[cpu / kCpusInWord] |= std::uint64_t{1} << cpu % kCpusInWord;
  }
  for (const auto& [word, mask] : words) {
    names_.push_back(hold_name(fmt::format("{}{:x}:{:x}:{:x}:{:x}", kClaimPrefix, word, mask,
                                           launcher, make_random<std::uint64_t>())));
  }
}

std::map<int, int> claimed_cpus() {
  std::map<int, int> claims;
  for (const auto& [cpu, launchers] : read_claims())
    claims[cpu] = static_cast<int>(launchers.size());
  return claims;
}

int fair_share(const CpuList& cpus, std::uint32_t launcher) {
  constexpr int kWhole = 5040;  // which the usual numbers of sharers divide
  std::map<int, std::vector<std::uint32_t>> claims = read_claims();
  std::size_t parts = 0;
  for (const int cpu : cpus) {
    std::set<std::uint32_t> sharers(claims[cpu].begin(), claims[cpu].end());
    sharers.insert(launcher);
    parts += kWhole / sharers.size();
  }
  return static_cast<int>(parts / kWhole);
}

Descriptor await_turn_to_claim() {
  const Nanoseconds deadline = awake_time() + kTurnPatience;
  while (true) {
    Descriptor turn = hold_name("tern-cpus-turn");
    if (turn || errno != EADDRINUSE || awake_time() > deadline) return turn;
    const timespec pause{0, kMillisecond};
    nanosleep(&pause, nullptr);
  }
}

}  // namespace tern::pm
