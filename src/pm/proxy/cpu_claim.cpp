#include "pm/proxy/cpu_claim.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "pm/event_loop.hpp"
#include "util/secret.hpp"
#include "util/unix_socket.hpp"

namespace tern::pm {
namespace {

// The rest is the number of a word of 64 CPUs, its mask and a random part, with colons between.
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

}  // namespace

CpuClaim::CpuClaim(const std::vector<CpuList>& bindings) {
  std::map<int, std::uint64_t> words;
  for (const CpuList& cpus : bindings) {
    for (const int cpu : cpus) words[cpu / kCpusInWord] |= std::uint64_t{1} << cpu % kCpusInWord;
  }
  for (const auto& [word, mask] : words) {
    names_.push_back(hold_name(
        fmt::format("{}{:x}:{:x}:{:x}", kClaimPrefix, word, mask, make_random<std::uint64_t>())));
  }
}

std::map<int, int> claimed_cpus() {
  const std::string mark = fmt::format(" @{}", kClaimPrefix);
  std::map<int, int> claims;
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(mark);
    if (at == std::string::npos) continue;
    char* rest = nullptr;
    const auto word = static_cast<std::uint16_t>(std::strtoul(&line[at + mark.size()], &rest, 16));
    const std::uint64_t mask = *rest == ':' ? std::strtoull(rest + 1, nullptr, 16) : 0;
    for (int bit = 0; bit < kCpusInWord; ++bit) {
      if ((mask >> bit & 1) != 0) ++claims[word * kCpusInWord + bit];
    }
  }
  return claims;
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
