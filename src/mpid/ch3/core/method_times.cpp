#include "mpid/ch3/core/method_times.hpp"

#include <algorithm>
#include <utility>

namespace tern::ch3 {

namespace {

constexpr std::uint16_t kShortestRest = 24;
constexpr std::uint16_t kLongestRest = 2000;
// Rests are as long as keeps the time lost in trials to this part of the whole.
constexpr float kTrialsShare = 0.01F;
// A stream that never pauses must not keep a trial's method.
constexpr int kMostReceivesInSpell = 256;

}  // namespace

bool MethodTimes::begin_receive(std::size_t kind, std::size_t bytes, bool guess,
                                float share) noexcept {
  Kind& own = kinds_[kind];
  if (!own.known) own = {.known = true, .single_copy = guess, .rest = kShortestRest};
  ++under_way_;
  if (receives_ == 0) {
    if (own.rest != 0) {
      --own.rest;
    } else {
      timed_ = &own;
      started_ = now();
      bytes_ = 0;
      share_ = share;
    }
  }
  bytes_ += bytes;
  const bool single_copy = own.uses_single_copy();
  if (++receives_ == kMostReceivesInSpell) end_spell();
  return single_copy;
}

void MethodTimes::end_spell() noexcept {
  receives_ = 0;
  if (timed_ == nullptr) return;
  Kind& kind = *std::exchange(timed_, nullptr);
  const bool single_copy = kind.uses_single_copy();
  const float cost = static_cast<float>(now() - started_ + 1) / static_cast<float>(bytes_) /
                     (single_copy ? share_ : 1);
  float& best = kind.best[single_copy ? 1 : 0];
  best = kind.step == 0 || kind.step == kSpellsOfOwn ? cost : std::min(best, cost);
  if (++kind.step < kSpellsInTrial) return;
  const auto [quicker, slower] = std::minmax(kind.best[0], kind.best[1]);
  const float lost = (kSpellsInTrial - kSpellsOfOwn) * (slower / quicker - 1);
  const bool changed = single_copy == (kind.best[1] < kind.best[0]);
  if (changed) kind.single_copy = single_copy;
  kind.step = 0;
  // A change may be due to a disturbance, and so is soon checked.
  kind.rest = changed ? kShortestRest
                      : static_cast<std::uint16_t>(
                            std::clamp<float>(lost / kTrialsShare, kShortestRest, kLongestRest));
}

}  // namespace tern::ch3
