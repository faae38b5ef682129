#include "coll/shared/areas.hpp"

#include <algorithm>
#include <cstring>

#include "mpid/ch3/shared_arena.hpp"

namespace tern::coll {

namespace {

constexpr std::size_t kMostAreas = 64;

struct Use {
  bool retired;
  int others;
};

// Areas below `committed` have memory, and keep it.
Use uses[kMostAreas];
int committed = 0;

}  // namespace

Area& area_of(ch3::Process process, int number) noexcept {
  return reinterpret_cast<Area*>(ch3::arena_of(process).data())[number];
}

int take_area() noexcept {
  for (int number = 0; number < committed; ++number) {
    Area& area = area_of(ch3::self(), number);
    // Acquire pairs with the release in ~Board: the others' last reads come before the reuse.
    if (uses[number].retired &&
        area.departed.load(std::memory_order_acquire) == uses[number].others) {
      uses[number].retired = false;
      std::memset(static_cast<void*>(&area), 0, offsetof(Area, bulk));
      return number;
    }
  }
  const std::span<std::byte> arena = ch3::arena_of(ch3::self());
  const auto next = static_cast<std::size_t>(committed);
  if (next == std::min(kMostAreas, arena.size() / sizeof(Area))) return kNoArea;
  return ch3::commit(arena.subspan(next * sizeof(Area), sizeof(Area))) ? committed++ : kNoArea;
}

void retire_area(int number, int others) noexcept { uses[number] = {true, others}; }

}  // namespace tern::coll
