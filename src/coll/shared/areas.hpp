// The layout of one process's share of a segment, and the allocator that cuts its arena into them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "coll/shared/memory_log.hpp"
#include "mpid/ch3/process.hpp"
#include "mpid/nemesis/record.hpp"

namespace tern::coll {

using nemesis::kApart;

struct alignas(kPage) Area {
  static constexpr std::size_t kSlots = 64;
  static constexpr std::size_t kSlotBytes = 240;
  static constexpr std::size_t kLeastBulk = 256 << 10;

  // One post. The owner writes it, `round` last.
  struct alignas(kApart) Slot {
    std::atomic<std::uint64_t> round;
    std::uint64_t signature;
    union {
      std::byte payload[kSlotBytes];
      struct {
        std::ptrdiff_t offset;  // from this area, or from the origin of copy buffers
        bool is_copy_buffer;
      } longer;
    };
  };

  // A post of at most eight bytes in a group of two. `stamp` is written last.
  struct Note {
    std::atomic<std::uint64_t> stamp;
    std::byte payload[8];
  };

  // The last round of which the owner, who writes it, will read no more.
  alignas(kApart) std::atomic<std::uint64_t> passed;
  // Each of the other members adds one when it has finished with the segment for good.
  alignas(kApart) std::atomic<int> departed;
  // In the first member's area only; notes[m] is written by member m. They share one line on
  // purpose: the process that takes it to post finds the other's post there.
  alignas(kApart) Note notes[2][2];
  Slot slots[kSlots];
  // A member is never more than kSlots rounds ahead, and a call takes at least one.
  alignas(kApart) MemoryLog<2 * kSlots> memory_log;

  // Room for payloads too long for a slot, as long as bulk_bytes_of() says. The owner writes it.
  std::byte* bulk() noexcept { return reinterpret_cast<std::byte*>(this + 1); }
};
static_assert(sizeof(Area::Slot) == 256 && sizeof(Area::notes) == 64);

constexpr int kMostAreas = 64;
constexpr int kNoArea = -1;

// The number of an area of this process in which nothing has been posted, or kNoArea. A quarter of
// them are kept for blocking collectives, since a program may have any number of persistent ones.
int take_area(int members, bool for_blocking) noexcept;
// It can be taken again once that many others have departed.
void retire_area(int number, int others) noexcept;

std::size_t bulk_bytes_of(int number) noexcept;
Area& area_of(ch3::Process process, int number) noexcept;

}  // namespace tern::coll
