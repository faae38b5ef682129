#include "mpi/memory/room.hpp"

#include <algorithm>

#include "mpid/ch3/memory.hpp"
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
  credit = std::min((limit.room - needed) / 8 / ch3::shared_heap().rank_count(), kMostCredit);
  credit_expires = coarse_now() + kReadingLasts;
}

Promise::Promise(TakenOver /*unused*/, std::uint64_t bytes)
    : promised_(ch3::shared_heap().state().promised), bytes_(bytes) {}

// Delegates, so that the destructor withdraws the bytes if the second check fails.
Promise::Promise(std::uint64_t bytes) : Promise(TakenOver{}, 0) {
  // A hopeless request must never be counted, or others would be refused on its account.
  require_room(promised_ + bytes);
  bytes_ = bytes;
  require_room(promised_ += bytes);
}

Promise::~Promise() { fulfil(bytes_); }

void Promise::fulfil(std::uint64_t bytes) noexcept {
  bytes_ -= bytes;
  promised_ -= bytes;
}

}  // namespace tern::mpi
