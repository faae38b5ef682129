#include "mpi/memory/room.hpp"

#include <algorithm>

#include "mpid/ch3/heap_space.hpp"
#include "mpid/nemesis/heap_state.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"
#include "util/memory_limits.hpp"

namespace tern::mpi {
namespace {

// What the job needs in order to go on, besides a share for the kernel's tables of the pages.
constexpr std::uint64_t kHeadroom = std::uint64_t{4} << 20;
constexpr std::uint64_t kBytesPerTableByte = 128;

// Reading the limits costs more than a small window, so one reading serves for a while, and for a
// small share of the room that it found.
constexpr Nanoseconds kReadingLasts = 50 * kMillisecond;
constexpr std::uint64_t kMostCredit = std::uint64_t{64} << 20;
std::uint64_t credit = 0;
Nanoseconds credit_expires = 0;

}  // namespace

void require_room(std::uint64_t bytes) {
  if (bytes <= credit && coarse_now() < credit_expires) {
    credit -= bytes;
    return;
  }
  credit = 0;
  const MemoryLimit limit = tightest(physical_limits());
  const std::uint64_t needed = bytes + bytes / kBytesPerTableByte + kHeadroom;
  if (needed > limit.room) {
    fail(MPI_ERR_NO_MEM,
         "{} leaves room for {}, and {} would be needed; ask for less, or raise the limit",
         limit.source, size_text(limit.room), size_text(needed));
  }
  credit = std::min((limit.room - needed) / 8 / ch3::ranks_on_host(), kMostCredit);
  credit_expires = coarse_now() + kReadingLasts;
}

Promise::Promise(std::uint64_t bytes) : bytes_(bytes) {
  const std::uint64_t with_others = ch3::heap_state().promised += bytes;
  try {
    require_room(with_others);
  } catch (...) {
    ch3::heap_state().promised -= bytes;
    throw;
  }
}

Promise::~Promise() { ch3::heap_state().promised -= bytes_; }

}  // namespace tern::mpi
