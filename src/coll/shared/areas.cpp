#include "coll/shared/areas.hpp"

#include <cstring>
#include <mutex>

#include "mpid/ch3/neighbor.hpp"

namespace tern::coll {

namespace {

// The first numbers are for pairs, and lie at the arena's end if it has room to spare. Their bulk
// is longer than a core's own cache, which makes a one-way stream about 1.5 times as fast.
constexpr int kLongAreas = 2;
constexpr std::size_t kLongBulk = std::size_t{1} << 20;

struct Use {
  enum class State : std::uint8_t { without_memory, taken, retired };
  State state;
  int others;
};
Use uses[kMostAreas];
std::mutex changing_uses;  // communicators on all channels share them

// Empty if the arena has no such area.
std::span<std::byte> room_of(std::span<std::byte> arena, int number) noexcept {
  constexpr std::size_t kLongSize = sizeof(Area) + kLongBulk;
  const std::size_t size = sizeof(Area) + bulk_bytes_of(number);
  const std::size_t long_room =
      arena.size() >= 2 * kLongAreas * kLongSize ? kLongAreas * kLongSize : 0;
  const bool is_long = number < kLongAreas;
  const auto part = is_long ? arena.last(long_room) : arena.first(arena.size() - long_room);
  const std::size_t start = (is_long ? number : number - kLongAreas) * size;
  return start + size <= part.size() ? part.subspan(start, size) : std::span<std::byte>();
}

bool make_ready(int number) noexcept {
  const Use& use = uses[number];
  const std::span<std::byte> room = room_of(ch3::arena_of(ch3::self()), number);
  if (use.state == Use::State::taken || room.empty()) return false;
  if (use.state == Use::State::without_memory) return ch3::commit(room);
  // Acquire pairs with the release in ~CollectiveSegment: the others' last reads come before the
  // reuse.
  if (area_of(ch3::self(), number).departed.load(std::memory_order_acquire) != use.others) {
    return false;
  }
  std::memset(room.data(), 0, sizeof(Area));
  return true;
}

}  // namespace

std::size_t bulk_bytes_of(int number) noexcept {
  return number < kLongAreas ? kLongBulk : Area::kLeastBulk;
}

Area& area_of(ch3::Process process, int number) noexcept {
  return *reinterpret_cast<Area*>(room_of(ch3::arena_of(process), number).data());
}

int take_area(int members, bool for_blocking) noexcept {
  const std::scoped_lock lock(changing_uses);
  for (int number = members == 2 ? 0 : kLongAreas; number < kMostAreas; ++number) {
    const int spared = std::max(number + number / 3, kLongAreas) + 1;
    if (!for_blocking && room_of(ch3::arena_of(ch3::self()), spared).empty()) break;
    if (!make_ready(number)) continue;
    uses[number].state = Use::State::taken;
    return number;
  }
  return kNoArea;
}

void retire_area(int number, int others) noexcept {
  const std::scoped_lock lock(changing_uses);
  uses[number] = {Use::State::retired, others};
}

}  // namespace tern::coll
