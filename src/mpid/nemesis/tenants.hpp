// Which ranks hold a lender's units, such as its rings, and which of them should give one up.
//
// A rank that has none asks again and again while it is busy. A unit goes only if it has lain idle
// from one such ask to the next, so equally busy ranks never take units from each other. It must
// also have been idle for a time that grows with each loss, so ranks that take turns soon stop too.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "util/clock.hpp"

namespace tern::nemesis {

class Tenants {
 public:
  static constexpr int kNobody = -1;

  Tenants(std::size_t units, int ranks) : units_(units), ranks_(ranks) {}

  [[nodiscard]] int of(std::size_t unit) const noexcept { return units_[unit].tenant; }
  [[nodiscard]] std::optional<std::size_t> vacant() const noexcept {
    const auto found = std::ranges::find(units_, kNobody, &Unit::tenant);
    return found != units_.end() ? std::optional(found - units_.begin()) : std::nullopt;
  }
  void admit(std::size_t unit, int rank) noexcept { units_[unit] = {rank, kNever}; }

  // Frees the idlest unit, if one is idle enough and take_back(unit) succeeds. was_used(unit) says
  // whether it has been used since the last such call.
  template <class WasUsed, class TakeBack>
  void make_room_for(int asker, Nanoseconds time, WasUsed was_used, TakeBack take_back) noexcept {
    const Nanoseconds last_asked = std::exchange(ranks_[asker].asked_at, time);
    if (time < next_review_) return;
    next_review_ = time + kFirstPatience / 4;
    Unit* idlest = nullptr;
    for (Unit& unit : units_) {
      if (unit.tenant == kNobody) continue;
      if (was_used(index_of(unit)) || unit.idle_since == kNever) unit.idle_since = time;
      if (unit.idle_since <= last_asked && time - unit.idle_since >= ranks_[unit.tenant].patience &&
          (idlest == nullptr || unit.idle_since < idlest->idle_since)) {
        idlest = &unit;
      }
    }
    if (idlest == nullptr) return;
    idlest->idle_since = time;
    if (!take_back(index_of(*idlest))) return;
    Nanoseconds& patience = ranks_[std::exchange(idlest->tenant, kNobody)].patience;
    patience = std::min(4 * patience, kMostPatience);
  }

 private:
  // Taking a unit back interrupts every CPU that runs a rank, for some microseconds.
  static constexpr Nanoseconds kFirstPatience = kMillisecond;
  static constexpr Nanoseconds kMostPatience = kSecond;

  struct Unit {
    int tenant = kNobody;
    Nanoseconds idle_since = kNever;
  };
  struct Rank {
    Nanoseconds asked_at = 0;
    Nanoseconds patience = kFirstPatience;
  };

  [[nodiscard]] std::size_t index_of(const Unit& unit) const noexcept {
    return &unit - units_.data();
  }

  std::vector<Unit> units_;
  std::vector<Rank> ranks_;
  Nanoseconds next_review_ = 0;
};

}  // namespace tern::nemesis
