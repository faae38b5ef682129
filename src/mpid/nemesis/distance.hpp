// Whether a ring's receiver runs under another last-level cache.
//
// Taking a line back from there is so slow that it is quicker to write past the caches, to memory.
// Ranks move and virtual machines hide the layout, so the sender goes by how long it takes to
// fetch a line that the receiver has written.
#pragma once

#include <algorithm>

#include "util/clock.hpp"
#include "util/cpu.hpp"
#include "util/settings.hpp"

namespace tern::nemesis {

class Distance {
 public:
  enum class Policy : std::uint8_t { near, far, measure };

  Distance() = default;
  explicit Distance(Policy policy) noexcept
      : votes_(policy == Policy::far ? kMostVotes : 0), measuring_(policy == Policy::measure) {}

  [[nodiscard]] bool far() const noexcept { return votes_ > kMostVotes / 2; }
  [[nodiscard]] bool measuring() const noexcept { return measuring_; }

  // Times `fetch`, which says whether it met a line that the receiver had written.
  template <class Fetch>
  void sample(Fetch fetch) noexcept {
    const Nanoseconds first = now();
    const Nanoseconds second = now();
    if (!fetch()) return;
    const Nanoseconds cost = (now() - second) - (second - first);
    votes_ = std::clamp(votes_ + (cost > kFarFetch ? 1 : -1), 0, kMostVotes);
  }

 private:
  // A fetch takes about 25 ns under one cache, and 100 ns between two.
  static constexpr Nanoseconds kFarFetch = 60;
  static constexpr int kMostVotes = 5;

  int votes_ = 0;
  bool measuring_ = false;
};

// As the settings and the processor have it.
inline Distance initial_distance() {
  const std::string& choice = settings().streaming_stores;
  // AMD's sockets have several last-level caches, with slow transfers between them.
  if (choice == "auto" && is_amd()) return Distance(Distance::Policy::measure);
  return Distance(choice == "on" ? Distance::Policy::far : Distance::Policy::near);
}

}  // namespace tern::nemesis
