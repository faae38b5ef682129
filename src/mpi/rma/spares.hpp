// List nodes that are kept for reuse with their buffers, so that a stream of short operations does
// not wait for the allocator. T has a reset(). The library lock guards them.
#pragma once

#include <list>

#include "util/lasting.hpp"

namespace tern::rma {

template <class T>
class Spares {
 public:
  static T& append_to(std::list<T>& list) {
    if (spares().empty()) return list.emplace_back();
    list.splice(list.end(), spares(), spares().begin());
    return list.back();
  }

  static void take_first_of(std::list<T>& list) noexcept {
    constexpr std::size_t kMostKept = 4;
    if (spares().size() == kMostKept) return list.pop_front();
    list.front().reset();
    spares().splice(spares().begin(), list, list.begin());
  }

  // As a window goes, so that none is left at the end.
  static void drop() noexcept { spares().clear(); }

 private:
  static std::list<T>& spares() noexcept { return lasting<std::list<T>>(); }
};

}  // namespace tern::rma
