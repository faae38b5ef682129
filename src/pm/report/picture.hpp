// What mpiexec has learnt about every rank at one moment, and the report that it makes of that.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <string>
#include <vector>

#include "pmi/report.hpp"

namespace tern::pm {

// A shorter wait is ordinary in a job that is running, and is not reported as blocked.
constexpr Nanoseconds kLastingWait = 200 * kMillisecond;

// What the launcher can tell without the rank's help.
enum class Standing : std::uint8_t {
  unknown,  // its host has not answered
  unjoined,
  foreign,  // it uses another MPI library
  finalized,
  exited,
  computing,
  sleeping,
  stopped,
  spawning,
  fetching,  // it waits for `awaited` to call init
};

struct RankPicture {
  int job = 0;  // as mpiexec numbers them
  int rank = 0;
  std::uint64_t job_id = 0;
  std::string host;
  pid_t process = 0;
  Standing standing = Standing::unknown;
  int awaited = 0;

  pmi::Answer first;                        // with no question if it has not answered
  std::vector<pmi::ThreadAccount> threads;  // the program's threads that are inside MPI

  [[nodiscard]] pmi::ProcessId id() const noexcept { return {job_id, rank}; }
  [[nodiscard]] bool is_in(std::string_view call) const {
    return std::ranges::any_of(threads, [&](const auto& thread) { return thread.call == call; });
  }
};

inline bool is_stuck(const pmi::ThreadAccount& thread) noexcept {
  return thread.waited >= kLastingWait;
}

// In order of job and rank.
using Picture = std::vector<RankPicture>;

// Several lines, without a last newline. `occasion` completes "what the ranks were doing ...".
std::string write_report(const Picture& picture, std::string_view occasion);

}  // namespace tern::pm
