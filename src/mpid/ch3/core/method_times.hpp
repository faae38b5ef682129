// Which is quicker for the long messages from one sender: the pipeline or a single copy. That
// depends on the processor, on where the two ranks run, and on whether the program has just written
// the data, so both are timed now and then for each kind of message.
//
// Transfers that overlap cannot be timed apart. So the unit is a spell: the time for which at least
// one is under way between the two ranks, in either direction.
#pragma once

#include <array>
#include <cstdint>

#include "util/clock.hpp"

namespace tern::ch3 {

class MethodTimes {
 public:
  static constexpr std::size_t kKinds = 160;

  // Begins a receive, and says whether it should take a single copy. `guess` holds until the kind
  // has been timed. A single copy must take under `share` of the pipeline's time to be preferred.
  bool begin_receive(std::size_t kind, std::size_t bytes, bool guess, float share) noexcept;
  void begin_send() noexcept { ++under_way_; }
  // For either.
  void end_transfer() noexcept {
    if (--under_way_ == 0) end_spell();
  }

 private:
  // A trial times the method in use, and then the other. The first spell of that finds the caches
  // as the first method left them, and the best of each counts.
  static constexpr std::uint8_t kSpellsOfOwn = 2;
  static constexpr std::uint8_t kSpellsInTrial = kSpellsOfOwn + 3;

  struct Kind {
    [[nodiscard]] bool uses_single_copy() const noexcept {
      return single_copy != (step >= kSpellsOfOwn);
    }

    bool known = false;
    bool single_copy = false;
    std::uint8_t step = 0;        // of a trial
    std::uint16_t rest = 0;       // spells until the next
    std::array<float, 2> best{};  // nanoseconds a byte: the pipeline's, then a single copy's
  };

  void end_spell() noexcept;

  int under_way_ = 0;
  Kind* timed_ = nullptr;  // that of this spell's first receive, if it is in a trial
  Nanoseconds started_ = 0;
  std::uint64_t bytes_ = 0;
  int receives_ = 0;
  float share_ = 1;
  std::array<Kind, kKinds> kinds_{};
};

}  // namespace tern::ch3
