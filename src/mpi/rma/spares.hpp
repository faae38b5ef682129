// List nodes that are kept for reuse with their buffers, so that a stream of short operations does
// not wait for the allocator. T has a reset(). Each channel has its own, which its lock guards.
#pragma once

#include <array>
#include <list>

#include "mpid/ch3/core/context.hpp"
#include "mpid/nemesis/record.hpp"
#include "util/lasting.hpp"

namespace tern::rma {

template <class T>
class alignas(nemesis::kApart) Spares {
 public:
  static Spares& of(const ch3::Context& context) noexcept {
    return lasting<std::array<Spares, ch3::kMostChannels>>()[context.channel()];
  }

  T& append_to(std::list<T>& list) {
    if (kept_.empty()) return list.emplace_back();
    list.splice(list.end(), kept_, kept_.begin());
    return list.back();
  }

  void take_first_of(std::list<T>& list) noexcept {
    constexpr std::size_t kMostKept = 4;
    if (kept_.size() == kMostKept) return list.pop_front();
    list.front().reset();
    kept_.splice(kept_.begin(), list, list.begin());
  }

  // As a window goes, so that none is left at the end.
  void drop() noexcept { kept_.clear(); }

 private:
  std::list<T> kept_;
};

}  // namespace tern::rma
