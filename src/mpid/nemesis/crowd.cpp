#include "mpid/nemesis/crowd.hpp"

#include <sched.h>

#include <climits>
#include <cmath>

#include "util/cpu_limits.hpp"

namespace tern::nemesis {

Crowd::Crowd(const Segment& segment)
    : host_(segment.host()),
      rank_count_(segment.rank_count()),
      quota_(static_cast<int>(std::ceil(cpu_quota().value_or(INT_MAX)))) {
  std::array<std::uint64_t, std::tuple_size_v<decltype(host_.cpu_set)>> own{};
  if (sched_getaffinity(0, sizeof own, reinterpret_cast<cpu_set_t*>(own.data())) != 0) {
    own.fill(~std::uint64_t{0});  // more CPUs than the set holds
  }
  // Sequentially consistent, so the last rank to add its CPUs counts them all.
  for (std::size_t word = 0; word < own.size(); ++word) {
    if (own[word] != 0) host_.cpu_set[word] |= own[word];
  }
  int count = 0;
  for (const auto& word : host_.cpu_set) count += std::popcount(word.load());
  int known = host_.cpu_count;
  while (known < count && !host_.cpu_count.compare_exchange_weak(known, count)) {
  }
}

}  // namespace tern::nemesis
